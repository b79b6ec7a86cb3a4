//! Format 1 with the fields that release 0.2 added. The files in `v1-release-0.2` are frozen too.

use std::fs;
use std::path::PathBuf;

use rgp_capture_core::export::read_manifest;
use rgp_capture_core::import;
use rgp_capture_core::import::Stop;
use rgp_capture_core::report::Report;
use rgp_capture_core::store::history::Entry;
use rgp_capture_core::store::{Home, PlanFile, Settings, StoredManifest, private_plan, read_session};
use rgp_capture_model::{ArtifactKind, Repeats};
use rgp_capture_profile::formats::read_profile;
use serde_json::Value;

use crate::{assert_kept, in_project};

fn sample(name: &str) -> PathBuf {
    in_project("tests/formats/v1-release-0.2").join(name)
}

fn exported() -> Value {
    serde_json::from_slice(&fs::read(sample("export.json")).unwrap()).unwrap()
}

#[test]
fn manifests_open_whole_and_give_their_report() {
    for name in ["export.json", "export.ron", "export.zip", "session.json"] {
        let manifest = read_manifest(&sample(name)).unwrap();
        assert_eq!(manifest.unread_fields, [""; 0], "{name}");
        let now = serde_json::to_value(StoredManifest::from(&manifest)).unwrap();
        for part in ["plan", "captures", "preparations", "note"] {
            assert_kept(&exported()[part], &now[part], &format!("{name}: {part}"));
        }
    }
    let folder = tempfile::tempdir().unwrap();
    let home = Home { folder: folder.path().to_owned(), locks: folder.path().to_owned() };
    let imported = import::import(&[sample("export.zip")], &home.sessions(), &home, &Stop::default(), &mut |_| {});
    let manifest = read_session(imported.unwrap().manifest.session.as_ref()).unwrap();
    assert_eq!((manifest.outstanding(), Report::of(&manifest).fastest[0].as_str()), (0, "tile-64"));
}

#[test]
fn plans_settings_labels_and_rows_open_whole() {
    let plan = PlanFile::open(&sample("plan.ron")).unwrap().plan;
    assert_eq!(
        (plan.repeats, plan.masked()),
        (Repeats::Rounds(2), read_manifest(&sample("export.json")).unwrap().plan)
    );
    let private = private_plan(&sample("")).unwrap().unwrap();
    assert_eq!((private.source.plan, private.last_ran_on.as_deref()), (plan, Some("gpu1")));

    let settings = Settings::peek(&Home { folder: sample(""), locks: sample("") }).unwrap();
    assert_eq!(
        (&*settings.hosts[0].setup[0], &*settings.hosts[1].prefix[1]),
        ("export HIP_VISIBLE_DEVICES=0", "gpu-pc")
    );
    assert!(settings.rocm.is_some() && settings.rgp.is_some() && settings.recent[0].session.is_some());

    let entry = Entry::read(&sample("")).unwrap();
    assert_eq!((entry.name.as_str(), entry.pinned), ("tiles, first try", true));

    let rows = read_profile(ArtifactKind::Rows, &sample("rows")).unwrap();
    assert_eq!((rows.dispatches.len(), rows.kernels.len(), &*rows.gpus[0].architecture), (12, 5, "gfx1151"));
}
