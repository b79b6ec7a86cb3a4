use proptest::prelude::*;

use super::*;
use crate::formats::mutation::{mutated, seeded};

const LONG: &str = "\
GPU_ID,Dispatch_ID,Grid_Size,Workgroup_Size,Arch_VGPR,Kernel_Name,Start_Timestamp,End_Timestamp,Counter_Name,Counter_Value
2,1,512,256,4,k,100,110,A,1.0
2,1,512,256,4,k,100,110,TCC_REQ[7],5.0
2,2,512,256,4,k,200,220,A,2.0
2,1,512,256,4,k,1100,1130,B,3.0
2,2,512,256,4,k,1200,1240,B,4.0
";

const WIDE: &str = "\
Dispatch_ID,GPU_ID,Grid_Size,Workgroup_Size,Kernel_Name,Kernel_ID,A,SQ_ACCUM_PREV_HIRES,Kernel_ID_1,Start_Timestamp,End_Timestamp
0,0,512,256,k (.kd),13,1.0,7,13,1248227793701339.8,1248227793718203.8
1,0,512,256,k (.kd),13,,8,13,8.1097E+14,8.1097E+14
";

fn table<'a>(text: &'a [u8], keys: &[&str]) -> Result<Table<'a>, Fault> {
    Table::from_text(Box::new(text), keys)
}

fn passes(text: &[u8], file_name: &str) -> Result<Vec<Profile>, Fault> {
    passes_in(table(text, &[KERNEL_NAME])?, file_name, None)
}

fn durations(pass: &Profile) -> Vec<Option<u64>> {
    pass.dispatches.iter().map(|launch| launch.duration_ns).collect()
}

#[test]
fn stacked_passes_come_apart_each_with_its_own_times() {
    let passes = passes(LONG.as_bytes(), "pmc_perf.csv").unwrap();
    let seen = passes.iter().map(|pass| (Vec::from_iter(pass.counters.names()), durations(pass)));
    assert_eq!(Vec::from_iter(seen), [(vec!["A"], vec![Some(10), Some(20)]), (vec!["B"], vec![Some(30), Some(40)])]);
}

#[test]
fn a_wide_table_has_a_counter_in_each_other_column() {
    let pass = passes(WIDE.as_bytes(), "sq_level_waves.csv").unwrap().remove(0);
    assert_eq!(Vec::from_iter(pass.counters.names()), ["A", "SQ_LEVEL_WAVES_ACCUM"]);
    assert_eq!([0, 1].map(pass.counters.column("A")), [Some(1.0), None]);
    assert_eq!((durations(&pass), &*pass.kernels[0].name), (vec![Some(16_864), None], "k"));
    let joined = passes(WIDE.as_bytes(), "pmc_perf.csv").unwrap().remove(0);
    assert_eq!(Vec::from_iter(joined.counters.names()), ["A"]);
}

#[test]
fn a_counter_that_further_passes_repeat_counts_once() {
    let text = "Dispatch_ID,Kernel_Name,SQ_WAVES,SQ_WAVES_11,SQ_WAVES.1,SQ_WAVES_EQ_64\n0,k,4,4,4,4\n";
    let pass = passes(text.as_bytes(), "pmc_perf.csv").unwrap().remove(0);
    assert_eq!(Vec::from_iter(pass.counters.names()), ["SQ_WAVES", "SQ_WAVES_EQ_64"]);
}

#[test]
fn a_wide_table_that_someone_has_tidied_gives_the_same_counters() {
    let text = "dispatch id,kernel name,tcc_req_sum,Sq Waves,TA_BUSY_AVR,VALUBUSY,Remarks\n0,k,1,2,3,4,checked\n";
    let pass = passes(text.as_bytes(), "pmc_perf.csv").unwrap().remove(0);
    assert_eq!(Vec::from_iter(pass.counters.names()), ["TCC_REQ_sum", "SQ_WAVES", "TA_BUSY_avr", "VALUBusy"]);
    assert_eq!(pass.notes, ["The column Remarks holds text, which is left out."]);
}

#[test]
fn the_older_rocprofs_results_are_a_wide_table() {
    let text = "Index,KernelName,gpu-id,queue-id,pid,grd,wgr,lds,scr,arch_vgpr,sig,DispatchNs,BeginNs,EndNs,DurationNs\n\
                0,\"k(int) [clone .kd]\",2,0,77,1024,256,512,0,8,0x0,90,100,150,50\n";
    let run = passes(text.as_bytes(), "results.csv").unwrap().remove(0);
    assert_eq!((durations(&run), run.dispatches.at(0).shape.grid), (vec![Some(50)], Some((4, 1, 1))));
    assert!(run.counters.is_empty());
    let garbled = passes(text.replace(",77,", ",n/a,").as_bytes(), "results.csv");
    assert!(matches!(garbled, Err(Fault::BadNumber { .. })), "it would pass for another process");
}

#[test]
fn the_machine_has_only_what_its_files_know() {
    let sysinfo = "hostname,gpu_model,gpu_arch,cu_per_gpu,simd_per_cu,max_sclk,max_mclk\nme,MI350,gfx950,128,4,0,N/A\n";
    let gpu = machine::gpu_in(table(sysinfo.as_bytes(), &machine::SYSINFO_KEYS).unwrap()).unwrap();
    assert_eq!(gpu.title(), "MI350, gfx950");
    assert_eq!(Vec::from_iter(gpu.properties.keys()), ["cu_count", "simd_count", "simd_per_cu"]);

    let roofline = "device,HBMBw,HBMBwLow,MALLBw,L2Bw,FP32Flops,MFMAF16Flops,I8Ops\n0,1,9,0,2,3,4,5\n1,6,6,6,6,6,6,6\n";
    let peaks = machine::peaks_in(table(roofline.as_bytes(), &machine::ROOFLINE_KEYS).unwrap()).unwrap();
    let names =
        ["gbps", "l2_gbps", "fp32_gflops", "mfma_f16_gflops", "i8_giops"].map(|name| format!("measured_{name}"));
    assert_eq!(peaks, Vec::from_iter(names.into_iter().zip([1.0, 2.0, 3.0, 4.0, 5.0])));
}

proptest! {
    #![proptest_config(seeded(256))]

    #[test]
    fn a_mutated_table_is_refused_or_adds_up(bytes in prop_oneof![mutated(LONG.into()), mutated(WIDE.into())]) {
        for pass in passes(&bytes, "pmc_perf.csv").into_iter().flatten() {
            prop_assert!(pass.dispatches.iter().is_sorted_by(|a, b| (a.shape.process, a.id) < (b.shape.process, b.id)));
        }
    }
}
