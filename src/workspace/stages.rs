//! The stages of `lakebook.toml`: named parts of the flow, which document it and run nothing.

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};
use serde::{Deserialize, Deserializer, de::Error};

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Stage {
    pub name: String,
    #[serde(default, rename = "type")]
    pub kind: StageKind,
    #[serde(default)]
    pub description: String,
    #[serde(deserialize_with = "patterns")]
    items: GlobSet,
}

/// The task types of a Fabric task flow.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
pub enum StageKind {
    #[default]
    #[serde(rename = "general")]
    General,
    #[serde(rename = "get data")]
    Get,
    #[serde(rename = "mirror data")]
    Mirror,
    #[serde(rename = "store data")]
    Store,
    #[serde(rename = "prepare data")]
    Prepare,
    #[serde(rename = "analyze and train data", alias = "analyze and train")]
    Analyze,
    #[serde(rename = "track data")]
    Track,
    #[serde(rename = "visualize", alias = "visualize data")]
    Visualize,
    #[serde(rename = "distribute data")]
    Distribute,
    #[serde(rename = "develop data")]
    Develop,
}

impl Stage {
    /// Whether it lists the table, notebook, folder or model of this name.
    pub fn lists(&self, name: &str) -> bool {
        self.items.is_match(name)
    }
}

impl StageKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::General => "general",
            Self::Get => "get data",
            Self::Mirror => "mirror data",
            Self::Store => "store data",
            Self::Prepare => "prepare data",
            Self::Analyze => "analyze and train data",
            Self::Track => "track data",
            Self::Visualize => "visualize data",
            Self::Distribute => "distribute data",
            Self::Develop => "develop data",
        }
    }
}

/// The list of stages, no two of which have one name.
pub(super) fn distinct<'de, D: Deserializer<'de>>(list: D) -> Result<Vec<Stage>, D::Error> {
    let stages = Vec::<Stage>::deserialize(list)?;
    let mut names = std::collections::HashSet::new();
    match stages.iter().find(|stage| !names.insert(stage.name.clone())) {
        Some(stage) => Err(D::Error::custom(format!("two stages are named {}", stage.name))),
        None => Ok(stages),
    }
}

fn patterns<'de, D: Deserializer<'de>>(list: D) -> Result<GlobSet, D::Error> {
    let mut patterns = GlobSetBuilder::new();
    for item in Vec::<String>::deserialize(list)? {
        let pattern = GlobBuilder::new(&item).case_insensitive(true).build();
        patterns.add(pattern.map_err(D::Error::custom)?);
    }
    patterns.build().map_err(D::Error::custom)
}
