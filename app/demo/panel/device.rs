//! The creation of a client's GPU device, which comes after the panel has called the client ready.

use std::time::{Duration, Instant};

use super::options::Trigger;
use super::{Panel, Stop};
#[cfg(feature = "test-faults")]
use crate::demo::{fault::Fault, link::Reply};

impl Panel {
    /// How long the device takes to create.
    fn device_time(&self) -> Duration {
        #[cfg(feature = "test-faults")]
        {
            const SLOW_DEVICE: Duration = Duration::from_millis(1500);
            /// What the driver allows for each step of a client's start.
            const STEP_LIMIT: Duration = Duration::from_secs(5);
            if self.has(Fault::DeviceTimeout) {
                return STEP_LIMIT;
            } else if self.has(Fault::SlowDevice) {
                return SLOW_DEVICE;
            }
        }
        Duration::ZERO
    }

    /// An automatic capture waits for the device here. In manual mode the prompt does, and takes commands meanwhile.
    pub(super) fn start_device(&mut self) -> Result<(), Stop> {
        let time = self.device_time();
        if self.options.trigger == Trigger::Manual {
            self.device_due = Some(Instant::now() + time);
            return Ok(());
        }
        if !time.is_zero() {
            self.pause(Some(time))?;
        }
        self.finish_device_start();
        if self.client.is_none() {
            self.await_client(None)?;
            return self.announce_connection();
        }
        Ok(())
    }

    /// A client that took too long is dropped with no failure line, and hangs.
    pub(super) fn finish_device_start(&mut self) {
        self.device_due = None;
        #[cfg(feature = "test-faults")]
        if self.has(Fault::DeviceTimeout) {
            self.answer(Reply::Hang);
            self.client = None;
            self.log("Client disconnected");
            self.finish_disconnecting();
            return;
        }
        self.log("Client reached POSTDEVICEINIT state");
        if !self.machine.legacy {
            self.log("Successfully updated config");
        }
        self.make_noise();
    }
}
