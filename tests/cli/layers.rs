//! Imports run down the architecture's table, and never in a circle.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use regex_lite::Regex;

fn sources(path: &Path) -> Vec<PathBuf> {
    match fs::read_dir(path) {
        Ok(entries) => entries.flat_map(|entry| sources(&entry.unwrap().path())).collect(),
        Err(_) => Vec::from_iter(path.extension().filter(|it| *it == "rs").map(|_| path.to_owned())),
    }
}

/// For each module directly in `folder`, what it takes from that folder. `own_path` is how code names the folder.
fn names_taken(folder: &str, own_path: &str) -> BTreeMap<String, BTreeSet<String>> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join(folder);
    let mut imports: BTreeMap<String, BTreeSet<String>> = BTreeMap::new();
    let first_word = Regex::new(r"(?:^|[{,])\s*(\w+)").unwrap();
    for file in sources(&folder) {
        let inside = file.strip_prefix(&folder).unwrap().with_extension("");
        let parts: Vec<&str> = inside.iter().map(|it| it.to_str().unwrap()).filter(|it| *it != "mod").collect();
        let Some(&module) = parts.first().filter(|it| **it != "lib") else { continue };
        let up = "super::".repeat(parts.len());
        let path = Regex::new(&format!(r"[^:](?:{own_path}::|{up})(\w+|\{{[^;]*)")).unwrap();
        let text = fs::read_to_string(&file).unwrap();
        let named = imports.entry(module.to_owned()).or_default();
        for found in path.captures_iter(&text) {
            named.extend(first_word.captures_iter(&found[1]).map(|it| it[1].to_owned()).filter(|it| it != module));
        }
    }
    imports
}

/// For each module directly in `folder`, the others that it names.
fn imports(folder: &str, own_path: &str) -> BTreeMap<String, BTreeSet<String>> {
    let mut imports = names_taken(folder, own_path);
    let modules: BTreeSet<String> = imports.keys().cloned().collect();
    for named in imports.values_mut() {
        named.retain(|name| modules.contains(name));
    }
    imports
}

#[test]
fn each_crates_imports_run_down_the_table() {
    for folder in ["core/src", "core/profile/src"] {
        let rows = include_str!("../../docs/architecture.md").lines().filter_map(|line| line.split('|').nth(1));
        let names = rows.filter(|names| names.contains(&format!("`{folder}/"))).flat_map(|names| names.split(','));
        let order: Vec<&str> = names.map(|name| name.trim_matches([' ', '`']).rsplit('/').next().unwrap()).collect();
        let place = |module: &str| order.iter().position(|listed| *listed == module).expect(module);
        let imports = imports(folder, "crate");
        assert!(imports[order[0]].contains(order[1]));
        for (module, named) in imports {
            for other in named {
                assert!(place(&module) < place(&other), "{module} imports {other}");
            }
        }
    }
}

#[test]
fn the_clients_and_the_importers_have_no_circle_of_imports() {
    for (root, module) in [("app", "cli"), ("app", "window"), ("app", "window/results"), ("core/src", "import")] {
        let folder = format!("{root}/{module}");
        let mut left = imports(&folder, &format!("crate::{}", module.replace('/', "::")));
        assert!(left.values().any(|named| !named.is_empty()));
        while let Some(leaf) = left.keys().find(|it| left[*it].iter().all(|other| !left.contains_key(other))).cloned() {
            left.remove(&leaf);
        }
        assert!(left.is_empty(), "{folder} has a circle among {:?}", left.keys());
    }
}

/// `mod.rs` uses its modules, so whatever they took from it would close a circle.
#[test]
fn the_importers_take_nothing_from_their_front_page() {
    let folder = ("core/src/import", "crate::import");
    assert_eq!(names_taken(folder.0, folder.1), imports(folder.0, folder.1));
}
