//! Lists the manual's pages for the window, and gives the Windows programs their icon, version and manifest.

use std::path::PathBuf;
use std::{env, fs, io};

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=assets/icon.ico");
    println!("cargo::rerun-if-changed=assets/windows.manifest");
    list_manual()?;
    if env::var_os("CARGO_CFG_WINDOWS").is_none() {
        return Ok(());
    }
    winresource::WindowsResource::new()
        .set_icon("assets/icon.ico")
        .set_manifest_file("assets/windows.manifest")
        .compile()
}

fn list_manual() -> io::Result<()> {
    println!("cargo::rerun-if-changed=docs");
    let mut pages = Vec::new();
    for entry in fs::read_dir("docs")? {
        pages.extend(entry?.file_name().into_string().ok().filter(|name| name.ends_with(".md")));
    }
    // In the order of the README's table, and then whatever that leaves out.
    println!("cargo::rerun-if-changed=README.md");
    let readme = fs::read_to_string("README.md")?;
    let contents = readme.rsplit("## Manual").next().unwrap_or_default();
    pages.sort_by_key(|name| (contents.find(&format!("docs/{name}")).unwrap_or(usize::MAX), name.clone()));
    let included = pages
        .iter()
        .map(|name| format!(r#"("{name}", include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/docs/{name}"))),"#));
    let folder = PathBuf::from(env::var_os("OUT_DIR").unwrap_or_default());
    fs::write(folder.join("manual.rs"), format!("&[{}]", included.collect::<String>()))
}
