//! Jobs that make no session. Their logs go to a scratch folder.

use std::fs;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use super::context::Context;
use super::fingerprint::inherited_environment;
use super::plain_run::PlainRun;
use super::preflight::runnables;
use super::prepare::{early_failure, run_probe};
use super::{ActivityKind, Ending, RunError, Update};
use crate::model::attempt::PreparationKind;
use crate::model::command::CommandLine;
use crate::model::diagnostic::{Code, Diagnostic};
use crate::model::plan::{Plan, Selector, Tool, Transport};
use crate::model::words::listed;
use crate::secrets::Redactor;
use crate::store::StoreError;
use crate::store::files::sweep;
use crate::store::home::Home;
use crate::store::plan_file::PlanFile;
use crate::store::session::create_fresh;

const SCRATCH_KEPT_FOR: Duration = Duration::from_secs(24 * 3600);

fn scratch_folder(home: &Home) -> Result<PathBuf, StoreError> {
    let scratch = home.scratch();
    fs::create_dir_all(&scratch).map_err(StoreError::writing(&scratch))?;
    sweep(&scratch, "", SCRATCH_KEPT_FOR);
    let time = jiff::ZonedDateTime::now().strftime("%Y-%m-%d-%H%M%S");
    create_fresh(&scratch, |number| format!("{time}-{number}"))
}

pub fn list_dispatches(context: &Context, file: &PlanFile, names: &[String]) -> Result<Ending, RunError> {
    // Listing is how a dispatch comes to be chosen, so none need be chosen yet.
    let mut file = file.clone();
    file.plan.dispatch = Selector::Index { start: 1, count: 1 };
    file.plan.modes = Plan::default().modes;
    let known: Vec<String> = file.plan.expand().into_iter().map(|variant| variant.name).collect();
    if let Some(unknown) = names.iter().find(|name| !known.contains(name)) {
        return Err(Diagnostic::new(
            Code::Variant,
            format!("the plan has no variant {unknown:?}"),
            format!("It has {}", listed(&known)),
        )
        .into());
    }
    let wanted = if names.is_empty() { &known[..known.len().min(1)] } else { names };
    let runnables = runnables(&file, |variant| wanted.contains(&variant.name)).map_err(RunError::Refused)?;
    let prober = context.workbench.prober(file.plan.tool())?;
    let Some(_gpu) = context.take_gpu(&format!("listing the dispatches of {}", file.plan.title()))? else {
        return Ok(Ending::Interrupted);
    };

    let (redactor, terminal) =
        (Redactor::for_plan(&file.plan, inherited_environment()), context.uses_terminal(file.plan.transport));
    let mut ending = Ending::Succeeded;
    for runnable in &runnables {
        let (name, folder) = (&runnable.variant.name, scratch_folder(&context.workbench.home)?);
        let run = PlainRun::of_target(runnable, PreparationKind::Probe, &folder, terminal, &redactor);
        let (end, list) = run_probe(context, &*prober, run, &mut |_| false)?;
        if let Some(failure) = early_failure(&end, "probe") {
            context.warn(format!("{name}: {}.", failure.detail), None);
        }
        match list {
            Ok(list) => context.send(Update::Dispatches {
                variant: name.clone(),
                list: Arc::new(list),
                complete: end.is_complete(),
            }),
            Err(reasons) => {
                context.warn(format!("{name}: {reasons}"), None);
                ending = Ending::Failed;
            }
        }
        if context.is_stopped() {
            return Ok(Ending::Interrupted);
        }
    }
    Ok(ending)
}

pub fn restore_clocks(context: &Context) -> Result<Ending, RunError> {
    let tool = context.workbench.tool(Tool::Panel, &context.settings())?;
    let Some(_gpu) = context.take_gpu("restoring the clocks")? else {
        return Ok(Ending::Interrupted);
    };
    // A capture forces the clocks of every GPU.
    let gpus = tool.survey(&context.workbench.keeper, Duration::MAX).system.gpus.len().max(1);
    let commands: Vec<CommandLine> = (0..gpus).filter_map(|index| tool.restore_clocks(index)).collect();
    let ending = run_programs(context, "Restore clocks", &commands)?;
    match ending {
        Ending::Succeeded => context.inform("The clocks are back to normal."),
        Ending::Failed => {
            context.warn("The clocks could not be restored; read the log. Restarting the machine resets them.", None)
        }
        Ending::Interrupted => {}
    }
    Ok(ending)
}

pub fn run_programs(context: &Context, title: &str, commands: &[CommandLine]) -> Result<Ending, RunError> {
    let (redactor, terminal) =
        (Redactor::for_plan(&Plan::default(), inherited_environment()), context.uses_terminal(Transport::Terminal));
    let mut ending = Ending::Succeeded;
    for command in commands {
        let folder = scratch_folder(&context.workbench.home)?;
        let run = PlainRun {
            kind: ActivityKind::Program,
            name: title,
            command: command.clone(),
            folder: &folder,
            terminal,
            redactor: &redactor,
            probe: None,
            until_line: None,
            launcher: true,
        };
        let end = run.run(context, &mut |_| false)?;
        if context.is_stopped() {
            return Ok(Ending::Interrupted);
        }
        if let Some(reason) = end
            .crash()
            .map(|exit| format!("ended with {exit}"))
            .or(end.not_started.map(|reason| format!("did not start: {reason}")))
        {
            context.warn(format!("{} {reason}.", command.program.display()), None);
            ending = Ending::Failed;
        }
    }
    Ok(ending)
}
