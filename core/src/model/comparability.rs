//! Says plainly where a session's good captures differ in more than their variant.

use indexmap::IndexMap;

use super::attempt::Attempt;
use super::kernel_name::bare_name;
use super::manifest::Capture;
use super::words::{counted, listed};

/// A fact that every capture should share, worded to follow "was captured"; `None` when unknown.
type Fact = fn(&Attempt) -> Option<String>;

const SHARED_FACTS: [Fact; 8] = [
    // One index can fall on another kernel in each variant. A kernel that was named is as asked.
    |attempt| {
        let kernel = attempt
            .traced
            .kernel
            .as_ref()
            .filter(|_| attempt.selector.as_ref().is_some_and(|selector| selector.kernel().is_none()))?;
        Some(format!("in the kernel {}", bare_name(&kernel.name)))
    },
    |attempt| Some(format!("with {}", counted(attempt.dispatch.count?, "dispatch"))),
    |attempt| Some(format!("at {}", attempt.selector.as_ref()?.describe())),
    |attempt| Some(format!("after {}", counted(attempt.warmup_runs?, "warm-up run"))),
    |attempt| Some(format!("at {}", attempt.clocks.during_trace()?)),
    |attempt| Some(format!("on driver {}", attempt.system.driver.as_ref()?)),
    |attempt| Some(format!("with suite {}", attempt.system.suite.version.as_ref()?)),
    |attempt| Some(format!("on the GPU {}", attempt.system.gpu.as_ref()?)),
];

pub fn comparability(captures: &[Capture]) -> Vec<String> {
    let several_modes = captures.windows(2).any(|pair| pair[0].mode != pair[1].mode);
    let label = |capture: &Capture| match several_modes {
        true => format!("{} ({})", capture.variant, capture.mode.id()),
        false => capture.variant.clone(),
    };
    let good: Vec<(String, &Attempt)> =
        captures.iter().flat_map(|capture| capture.good_attempts().map(|attempt| (label(capture), attempt))).collect();

    let workload: Fact =
        |attempt| Some(format!("with the shared arguments and variables [{}]", attempt.workload.as_ref()?));
    let inherited: Fact = |attempt| {
        let variables: Vec<_> = attempt.inherited_env.iter().map(|(name, value)| format!("{name}={value}")).collect();
        attempt.program.as_ref().map(|_| format!("with the inherited variables [{}]", variables.join(" ")))
    };
    let facts = SHARED_FACTS.into_iter().chain([workload, inherited]);
    let mut differences: Vec<String> = facts.filter_map(|fact| minority(good.iter(), fact)).collect();

    let mut by_program: IndexMap<&String, Vec<&(String, &Attempt)>> = IndexMap::new();
    for entry in &good {
        if let Some(program) = &entry.1.program {
            by_program.entry(program).or_default().push(entry);
        }
    }
    let build: Fact = |attempt| Some(format!("from build {}", attempt.program_sha256.as_ref()?.get(..8)?));
    for (program, entries) in by_program {
        if let Some(difference) = minority(entries.into_iter(), build) {
            let program = super::plan::file_name(program);
            differences.push(format!("{program} was rebuilt between attempts: {difference}"));
        }
    }
    differences
}

/// A sentence that sets the odd captures against the rest; `None` when all agree.
fn minority<'a>(entries: impl Iterator<Item = &'a (String, &'a Attempt)>, fact: Fact) -> Option<String> {
    let mut groups: IndexMap<String, Vec<&str>> = IndexMap::new();
    for (label, attempt) in entries {
        if let Some(value) = fact(attempt) {
            groups.entry(value).or_default().push(label);
        }
    }
    // Stable, so that of equal groups the earliest is "the others".
    groups.sort_by(|_, a, _, b| b.len().cmp(&a.len()));
    let (usual, _) = groups.shift_remove_index(0)?;
    let odd = groups.into_iter().map(|(value, mut labels)| {
        labels.dedup();
        format!("{} {} captured {value}", listed(&labels), if labels.len() == 1 { "was" } else { "were" })
    });
    let odd: Vec<String> = odd.collect();
    (!odd.is_empty()).then(|| format!("{}, the others {usual}", listed(&odd)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::attempt::Clocks;
    use crate::model::plan::{Mode, Selector};
    use crate::model::trace::Kernel;

    fn differences(change: fn(&mut Attempt)) -> Vec<String> {
        let captures = ["a", "b", "c"].map(|name| {
            let mut attempt = Attempt {
                output: Some("trace.rgp".into()),
                selector: Some(Selector::Index { start: 3, count: 4 }),
                clocks: Clocks::Peak,
                warmup_runs: Some(0),
                workload: Some("--size 1".into()),
                program: Some("build/gemm".into()),
                program_sha256: Some("a".repeat(64)),
                ..Attempt::default()
            };
            attempt.dispatch.count = Some(4);
            attempt.traced.kernel = Some(Kernel { name: format!("void gemm<{name}>()"), ..Kernel::default() });
            attempt.system.driver = Some("26.10".into());
            if name == "b" {
                change(&mut attempt);
            }
            Capture { attempts: vec![attempt], ..Capture::new(name, Mode::Timing) }
        });
        comparability(&captures)
    }

    #[test]
    fn each_difference_names_the_odd_capture() {
        assert_eq!(
            differences(|attempt| attempt.dispatch.count = Some(1)),
            ["b was captured with 1 dispatch, the others with 4 dispatches"]
        );
        assert_eq!(
            differences(|attempt| attempt.program_sha256 = Some("b".repeat(64))),
            ["gemm was rebuilt between attempts: b was captured from build bbbbbbbb, the others from build aaaaaaaa"]
        );
        let changes: [fn(&mut Attempt); 6] = [
            |attempt| attempt.traced.kernel = Some(Kernel { name: "relu".into(), ..Kernel::default() }),
            |attempt| attempt.clocks = Clocks::NotSet,
            |attempt| attempt.warmup_runs = Some(2),
            |attempt| attempt.workload = Some("--size 2".into()),
            |attempt| attempt.system.driver = Some("25.10".into()),
            |attempt| attempt.selector = Some(Selector::Index { start: 4, count: 4 }),
        ];
        for change in changes {
            assert!(matches!(&differences(change)[..], [only] if only.starts_with("b was captured")));
        }
    }

    #[test]
    fn unknown_facts_and_a_variants_own_build_are_no_difference() {
        assert!(differences(|attempt| attempt.system.driver = None).is_empty());
        assert!(
            differences(|attempt| (attempt.program, attempt.program_sha256) = (Some("b".into()), Some("b".repeat(64))))
                .is_empty()
        );
    }
}
