//! Tells passes of one capture from runs of other variants. In doubt they stay apart, since a
//! metric made of two variants' counters would be wrong.

use std::collections::HashMap;
use std::path::Path;

use indexmap::IndexSet;

use super::ImportError;
use super::sources::Run;
use crate::counters::ALWAYS_COUNTING;
use crate::counters::merge::same_work;
use crate::model::plan::Mode;

/// The runs that make one capture. There is at least one.
pub struct Group {
    pub name: String,
    pub mode: Mode,
    pub runs: Vec<Run>,
}

pub fn group(runs: Vec<Run>) -> Result<Vec<Group>, ImportError> {
    let mut counted_in: HashMap<_, usize> = HashMap::new();
    for run in runs.iter().filter(|run| run.counters.is_some()) {
        *counted_in.entry(run.path.parent().map(Path::to_owned)).or_default() += 1;
    }
    let is_alone = |run: &Run| counted_in.get(&run.path.parent().map(Path::to_owned)) == Some(&1);

    let mut groups: Vec<Group> = Vec::new();
    for run in runs {
        match home_of(&run, &groups, &is_alone)?.map(|at| &mut groups[at]) {
            Some(group) => {
                group.name = shared_start(&group.name, &run.name).unwrap_or(&group.name).to_owned();
                group.runs.push(run);
            }
            None => {
                let mode = if run.counters.is_some() { Mode::Counters } else { Mode::Timing };
                groups.push(Group { name: run.name.clone(), mode, runs: vec![run] });
            }
        }
    }
    let mut taken = IndexSet::new();
    for group in &mut groups {
        let numbered = (2..).map(|number| format!("{} ({number})", group.name));
        let free =
            [group.name.clone()].into_iter().chain(numbered).find(|name| taken.insert((name.clone(), group.mode)));
        group.name = free.unwrap_or_default();
    }
    Ok(groups)
}

/// The group of which this run is a further pass: the one of the same work with the nearest name.
fn home_of(run: &Run, groups: &[Group], is_alone: &dyn Fn(&Run) -> bool) -> Result<Option<usize>, ImportError> {
    let (mut homes, mut refusal) = (Vec::new(), None);
    for (at, group) in groups.iter().enumerate() {
        let first = &group.runs[0];
        let Some((earlier, later)) = first.counters.as_ref().zip(run.counters.as_ref()) else {
            continue;
        };
        let known = || group.runs.iter().flat_map(Run::counter_names);
        let repeated = || known().filter(|name| later.counters.contains(name));
        let adds_counters = later.counters.iter().any(|name| known().all(|other| other != name));
        let kinship = shared_start(&first.name, &run.name).map_or(0, str::len);
        let is_near = first.path.parent() == run.path.parent() || (is_alone(first) && is_alone(run));
        let is_other_question = match kinship {
            0 => repeated().all(|name| ALWAYS_COUNTING.contains(&name.as_str())),
            _ => repeated().count() < known().count(),
        };
        if !adds_counters || !(first.is_later_pass(run) || (is_near && is_other_question)) {
            continue;
        }
        match same_work(earlier, later) {
            Ok(()) => homes.push((std::cmp::Reverse(kinship), at)),
            Err(why) if first.is_later_pass(run) => {
                refusal = Some(ImportError::DifferentWork { first: first.path.clone(), second: run.path.clone(), why });
            }
            Err(_) => {}
        }
    }
    match (homes.into_iter().min(), refusal) {
        (None, Some(refusal)) => Err(refusal),
        (home, _) => Ok(home.map(|(_, at)| at)),
    }
}

/// `decode`, of `decode_fetch` and `decode_stall`.
fn shared_start<'a>(a: &'a str, b: &str) -> Option<&'a str> {
    let ends = a.match_indices(['_', '-', '/']).map(|(at, _)| at).chain([a.len()]);
    let is_whole_in_b =
        |start: &&str| b.strip_prefix(start).is_some_and(|rest| !rest.starts_with(char::is_alphanumeric));
    ends.map(|end| &a[..end]).rfind(is_whole_in_b).filter(|start| !start.is_empty())
}
