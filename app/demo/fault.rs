//! What the simulated tools can be told to get wrong.

use anyhow::anyhow;
use clap::ValueEnum;
use serde::{Deserialize, Serialize};

/// Each is described in `docs/simulator.md`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum, Serialize, Deserialize)]
pub enum Fault {
    // The panel, before a target connects.
    MissingLibrary,
    RejectsOptions,
    Busy,
    #[cfg(feature = "test-faults")]
    PortTaken,
    ConnectedTooEarly,
    NoWaitingLine,
    SlowStart,
    SystemInfoFails,
    EtwWarning,
    Crlf,
    // Connecting and arming.
    OtherApi,
    Blocked,
    ForeignProcess,
    FailThenSucceed,
    #[cfg(feature = "test-faults")]
    SlowDevice,
    #[cfg(feature = "test-faults")]
    DeviceTimeout,
    GpuUnsupported,
    ConfigFails,
    CounterQueryFails,
    #[cfg(feature = "test-faults")]
    NoCounterLibrary,
    RequestFails,
    ClocksFail,
    #[cfg(feature = "test-faults")]
    ClocksStick,
    AllocationFails,
    CrashArmed,
    TwoGpus,
    // Tracing and dumping.
    ClientTimeout,
    TargetCrashes,
    GpuHangs,
    WrongKernel,
    CountIgnored,
    CollectErrors,
    CollectErrorsAboveOne,
    Stall,
    InterimFailure,
    LateWork,
    LongWindow,
    // The trace and its file.
    NoSqtt,
    NoCounters,
    NoInstructions,
    FullBuffer,
    LostPackets,
    QueueError,
    CounterError,
    SqttError,
    OutputUnwritable,
    NoFile,
    ShortFile,
    BrokenContainer,
    // The panel's manners.
    UnknownWording,
    UnknownSavedWording,
    Noise,
    Linger,
    IgnoreInterrupt,
    // rocprofv3.
    DropCounter,
    NoOutput,
    TooManyCounters,
    AbortHangs,
    AllZeros,
    LoadedTwice,
    DecoderMissing,
    EmptyThreadTrace,
    DeadCounters,
    NoPerfmon,
    // rocprofv3's own aborts, and its save.
    SecondSdk,
    NoTopology,
    IntegratedGpu,
    HandlerHangs,
    TeardownCrash,
    SlowSave,
    SaveHangs,
    SaveCut,
    // Other processes under rocprofv3.
    #[cfg(feature = "test-faults")]
    WorkerEnded,
    #[cfg(feature = "test-faults")]
    HelperAborts,
    #[cfg(feature = "test-faults")]
    DeafWorker,
    #[cfg(feature = "test-faults")]
    HandlerRepeats,
    // rga.
    UnquotedHelper,
}

impl Fault {
    /// The faults named in `RGP_SIM_FAULT`.
    pub fn from_environment() -> anyhow::Result<Vec<Self>> {
        let names = std::env::var("RGP_SIM_FAULT").unwrap_or_default();
        names
            .split(',')
            .map(str::trim)
            .filter(|name| !name.is_empty())
            .map(|name| {
                Self::from_str(name, true)
                    .map_err(|_| anyhow!("RGP_SIM_FAULT: no fault is named {name:?}; see docs/simulator.md"))
            })
            .collect()
    }
}
