//! Each mode with a usual size of input, and most with a much larger one too.

use crate::case::Case;
use crate::{commands, issues, pulls};

pub struct Mode {
    pub name: &'static str,
    pub sizes: &'static [usize],
    pub unit: &'static str,
    pub case: fn(usize) -> Case,
}

const fn sized(
    name: &'static str,
    sizes: &'static [usize],
    unit: &'static str,
    case: fn(usize) -> Case,
) -> Mode {
    Mode {
        name,
        sizes,
        unit,
        case,
    }
}

const fn single(name: &'static str, case: fn(usize) -> Case) -> Mode {
    sized(name, &[1], "", case)
}

#[rustfmt::skip]
pub const MODES: &[Mode] = &[
    sized("Turn", &[10, 1_000], "comments", issues::turn),
    single("Turn, with TLS", |_| issues::with_tls()),
    sized("Turn, images and links", &[1, 20], "each", issues::with_attachments),
    sized("Turn, one search", &[200, 50_000], "files", issues::search),
    sized("Turn, no checkout", &[1, 16], "MB source", issues::without_checkout),
    sized("Turn, beside assets", &[500], "MB", issues::beside_assets),
    single("No trigger", |_| issues::no_trigger()),
    single("Three states", |_| issues::three_states()),
    single("Question", |_| issues::question()),
    sized("Coding", &[10, 100], "edits", issues::coding),
    sized("Coding, long", &[100, 200], "calls", issues::long_turn),
    sized("Coding, sandboxed", &[200, 10_000], "files", issues::coding_in_sandbox),
    sized("Follow-up", &[1, 50], "remarks", pulls::follow_up),
    sized("Repair", &[1, 50], "MB log", pulls::repair),
    sized("Green checks", &[1, 100], "workflows", pulls::ready),
    sized("Conflict", &[1, 50], "files", pulls::conflict),
    sized("Review", &[100, 3_000], "files", pulls::review),
    sized("`review`", &[100, 3_000], "files", commands::review),
    sized("`locate`", &[16, 160], "MB", |size| commands::locate(size * 50, 20_000)),
    sized("`init`", &[1, 50], "projects", commands::init),
    sized("`sandbox`", &[1, 101], "checks", |size| commands::sandbox(200, size)),
    sized("`sandbox`, 20,000 files", &[1, 21], "checks", |size| commands::sandbox(20_000, size)),
    single("`--check`", |_| commands::preflight()),
    sized("`--context`", &[30, 3_000], "comments", commands::one_turn),
    single("`plan`, recipe", |_| commands::plan_by_recipe()),
    sized("`plan`, model", &[10, 100], "tasks", commands::plan_by_model),
    sized("`visualize`", &[1_000, 10_000], "tasks", commands::visualize),
    sized("`list-recipes`", &[10, 100], "recipes", commands::list_recipes),
    sized("`checks`", &[1, 10], "checks", commands::checks),
    sized("`report`", &[1, 1_000], "MB log", commands::report),
    sized("`dispatch`", &[100, 1_000], "steps", commands::dispatch),
    sized("`chain`", &[0, 50], "steps", commands::chain),
];
