//! What a model knows of the repository before its first tool call. All of it may run git, and so
//! blocks.

use std::sync::Arc;

use super::map::map;
use super::parts::data;
use super::ranking::{Ranking, rank};
use crate::config::Source;
use crate::model::Image;
use crate::repo::{Commit, Sha};
use crate::tools::{Excerpts, Guides, Place, Prompted};

/// In bytes. It keeps an ordinary first request under 30 kB.
const RANKED_ROOM: usize = 12_000;
const RECALLED_ROOM: usize = 32_000;

/// The commit that the tools read, and what is looked for in it.
pub struct Focus {
    pub commit: Arc<Commit>,
    /// It completes "It is …".
    pub what: String,
    /// Absent where the files need no ranking.
    pub topic: Option<Topic>,
}

pub struct Topic {
    pub title: String,
    pub body: String,
}

impl Focus {
    fn ranking(&self) -> Option<Ranking> {
        let topic = self.topic.as_ref()?;
        rank(&self.commit, &topic.title, &topic.body)
    }
}

#[derive(Clone, Default)]
pub struct Briefing {
    /// The guides, the commit and its map.
    pub(super) intro: Vec<String>,
    /// The same in every step of a run.
    pub(super) ranked: Shown,
    pub(super) recalled: Shown,
    pub images: Vec<Image>,
    commit: Option<Arc<Commit>>,
    guides: Guides,
    /// The places that a later step should get back, the most important first.
    places: Vec<Place>,
}

/// Some of the commit's files.
#[derive(Clone, Default)]
pub(super) struct Shown {
    /// What stays even where the excerpts do not fit.
    pub parts: Vec<String>,
    pub excerpts: Excerpts,
}

impl Briefing {
    /// The root's guides come from where the `settings` do, and all others from `default_branch`.
    pub fn new(
        settings: &dyn Source,
        default_branch: Option<Arc<Commit>>,
        focus: Option<&Focus>,
    ) -> Self {
        // Without a checkout, the ranking's fetch brings the guides too, so it comes first.
        let ranking = focus.and_then(Focus::ranking);
        let mut briefing = Self {
            guides: Guides::new(default_branch),
            ..Self::default()
        };
        briefing.intro = briefing.guides.of_root(settings);
        if let Some(Focus { commit, what, .. }) = focus {
            briefing.intro.extend([
                format!("Your tools read commit {}. It is {what}.", commit.id),
                data("Map of the repository", &map(commit)),
            ]);
            briefing.commit = Some(commit.clone());
        }
        if let Some(ranking) = ranking {
            let heading = "The lines that match best";
            briefing.ranked = briefing.show(heading, &ranking.places, RANKED_ROOM);
            briefing.ranked.parts.insert(0, ranking.list);
            briefing.places = briefing.ranked.excerpts.places.clone();
        }
        briefing
    }

    /// Adds the lines of `places`, the most important first, as far as the ranking lacks them.
    pub fn with_places(mut self, places: &[Place]) -> Self {
        let heading = "Lines that were cited, or that earlier steps had";
        self.recalled = self.show(heading, places, RECALLED_ROOM);
        if let Some(commit) = &self.commit {
            let present = places.iter().filter(|it| commit.entry(&it.path).is_some());
            self.places = present.chain(&self.places).cloned().collect();
        }
        self
    }

    fn show(&mut self, heading: &str, places: &[Place], room: usize) -> Shown {
        let Some(commit) = &self.commit else {
            return Shown::default();
        };
        let mut places = places.to_vec();
        places.retain(|place| !self.guides.is_guide(&place.path));
        let mut excerpts = Excerpts::read(commit, &places, &self.ranked.excerpts.places, room);
        if !excerpts.text.is_empty() {
            excerpts.text = format!(
                "# {heading}\n\nThis is what `read_file` gives for them now, so do not read them \
                 again.\n\n{}",
                excerpts.text
            );
        }
        let mut parts = Vec::new();
        for place in &excerpts.places {
            parts.extend(self.guides.of_folders_above(&place.path));
        }
        Shown { parts, excerpts }
    }

    pub fn commit_id(&self) -> Option<&Sha> {
        self.commit.as_ref().map(|commit| &commit.id)
    }

    /// For the toolbox, which goes on from here.
    pub fn prompted(&self) -> Prompted {
        Prompted {
            guides: self.guides.clone(),
            places: self.places.clone(),
        }
    }
}
