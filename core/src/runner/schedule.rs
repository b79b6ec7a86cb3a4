//! Which runs a job takes.

use super::Scope;
use crate::model::diagnostic::{Code, Diagnostic};
use crate::model::manifest::{Capture, Manifest};
use crate::model::words::nearest;

/// One attempt to be made.
#[derive(Debug, Clone, PartialEq)]
pub struct Task {
    /// Its place in `Manifest::captures`.
    pub capture: usize,
    pub pass: Vec<String>,
}

pub fn tasks(manifest: &Manifest, scope: &Scope) -> Result<Vec<Task>, Diagnostic> {
    let current = || manifest.captures.iter().enumerate().filter(|(_, capture)| !capture.retired);
    let named: Vec<&String> = match scope {
        Scope::Owed | Scope::Only(_) => Vec::new(),
        Scope::Variants(names) => names.iter().collect(),
        Scope::Again(rows) => rows.iter().map(|(name, _)| name).collect(),
    };
    if let Some(unknown) = named.iter().find(|name| !current().any(|(_, capture)| capture.variant == ***name)) {
        let hint = nearest(unknown, current().map(|(_, capture)| capture.variant.as_str())).unwrap_or_default();
        return Err(Diagnostic::new(
            Code::Variant,
            format!("the plan has no variant {unknown:?}"),
            format!("The nearest is {hint:?}"),
        ));
    }

    let owes =
        |variant: &String| current().any(|(_, capture)| capture.variant == *variant && capture.owed().next().is_some());
    let passes = |capture: &'_ Capture| -> Vec<Vec<String>> {
        let (owed, all) = (capture.owed().map(<[_]>::to_vec), capture.runs().map(|(pass, _)| pass.to_vec()));
        match scope {
            Scope::Owed | Scope::Only(_) => owed.collect(),
            Scope::Variants(names) if !names.contains(&capture.variant) => Vec::new(),
            Scope::Variants(_) if owes(&capture.variant) => owed.collect(),
            Scope::Variants(_) => all.collect(),
            Scope::Again(rows) => {
                let chosen = rows
                    .iter()
                    .any(|(name, mode)| *name == capture.variant && mode.is_none_or(|mode| mode == capture.mode));
                all.filter(|_| chosen).collect()
            }
        }
    };
    Ok(current()
        .flat_map(|(at, capture)| passes(capture).into_iter().map(move |pass| Task { capture: at, pass }))
        .collect())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::attempt::Attempt;
    use crate::model::manifest::Origin;
    use crate::model::plan::{Mode, Plan};

    #[test]
    fn a_good_capture_is_taken_only_when_it_is_asked_for() {
        let plan: Plan =
            ron::from_str(r#"(modes: [Timing, Counters], variants: [(name: "done"), (name: "half")])"#).unwrap();
        let mut manifest = Manifest::new(&plan, Origin::Captured, jiff::Timestamp::UNIX_EPOCH);
        manifest.adopt(&plan);
        for capture in &mut manifest.captures[..3] {
            capture.attempts.push(Attempt { output: Some("trace.rgp".into()), ..Attempt::default() });
        }
        for (scope, expected) in [
            (Scope::Owed, vec![3]),
            (Scope::Variants(vec!["half".into()]), vec![3]),
            (Scope::Variants(vec!["done".into()]), vec![0, 1]),
            (Scope::Again(vec![("half".into(), Some(Mode::Timing))]), vec![2]),
        ] {
            assert_eq!(
                tasks(&manifest, &scope).unwrap().iter().map(|task| task.capture).collect::<Vec<_>>(),
                expected,
                "{scope:?}"
            );
        }
        assert!(tasks(&manifest, &Scope::Variants(vec!["halve".into()])).unwrap_err().advice.contains("\"half\""));
    }
}
