//! The two layouts of ROCm's counter file, read into one list.

use indexmap::IndexMap;
use serde::de::{IgnoredAny, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};

/// One counter as one group of architectures defines it.
#[derive(Debug, Clone)]
pub(crate) struct Entry {
    pub name: String,
    pub description: String,
    pub body: Body,
}

#[derive(Debug, Clone, Deserialize)]
pub(crate) struct Body {
    #[serde(default)]
    pub architectures: Vec<String>,
    pub block: Option<String>,
    pub event: Option<u32>,
    pub expression: Option<String>,
}

/// ROCm 7.0 and later.
#[derive(Deserialize)]
struct Versioned {
    #[serde(rename = "rocprofiler-sdk")]
    sdk: Option<Sdk>,
}

#[derive(Deserialize)]
struct Sdk {
    counters: Vec<Listed>,
}

#[derive(Deserialize)]
struct Listed {
    name: String,
    description: Option<String>,
    definitions: Vec<Body>,
}

/// ROCm 6.3 and 6.4: keyed by counter name, then by `gfxA/gfxB`.
#[derive(Deserialize)]
struct Keyed {
    description: Option<String>,
    architectures: IndexMap<String, Body>,
}

/// The whole keyed file, in which ROCm 6.4 has a version among the counters.
struct KeyedFile(Vec<(String, Keyed)>);

impl<'de> Deserialize<'de> for KeyedFile {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self(Vec::new()))
    }
}

impl<'de> Visitor<'de> for KeyedFile {
    type Value = Self;

    fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("counters by name")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(name) = map.next_key::<String>()? {
            if name == "schema-version" {
                map.next_value::<IgnoredAny>()?;
            } else {
                self.0.push((name, map.next_value()?));
            }
        }
        Ok(self)
    }
}

pub(crate) fn read(yaml: &str) -> Result<Vec<Entry>, Box<serde_saphyr::Error>> {
    let mut entries = Vec::new();
    let mut add = |name: &str, description: &Option<String>, body| {
        let words: Vec<_> = description.iter().flat_map(|text| text.split_whitespace()).collect();
        entries.push(Entry { name: name.to_owned(), description: words.join(" "), body });
    };
    if let Some(sdk) = serde_saphyr::from_str::<Versioned>(yaml)?.sdk {
        for counter in sdk.counters {
            for body in counter.definitions {
                add(&counter.name, &counter.description, body);
            }
        }
    } else {
        for (name, counter) in serde_saphyr::from_str::<KeyedFile>(yaml)?.0 {
            for (key, body) in counter.architectures {
                let architectures = key.split('/').map(|name| name.trim().to_owned()).collect();
                add(&name, &counter.description, Body { architectures, ..body });
            }
        }
    }
    Ok(entries)
}
