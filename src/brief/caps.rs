//! How many tokens a model may write in one reply.

use crate::config::{Settings, Step};
use crate::model::{Candidate, Provider};

/// The vendors' models think inside the cap, which is configured for the visible answer. This is
/// the least room that the vendors advise.
const REASONING_ROOM: u32 = 25_000;
const VENDORS_CEILING: u32 = 64_000;
const COMPATIBLE_CEILING: u32 = 20_000;

pub(super) fn with_caps<'a>(
    provider: &'a Provider,
    step: Step,
    settings: &Settings,
) -> Candidate<'a> {
    let config = settings.agent.provider(&provider.name);
    let is_vendor = provider.kind.is_vendor();
    let for_all = settings.agent.max_output_tokens_ceiling;
    let ceiling = match config.max_output_tokens_ceiling.or(for_all) {
        Some(ceiling) => ceiling.get(),
        None if is_vendor => VENDORS_CEILING,
        None => COMPATIBLE_CEILING,
    };
    let room = if is_vendor { REASONING_ROOM } else { 0 };
    let configured = config
        .max_output_tokens_by_state
        .get(&step)
        .or(config.max_tokens_by_state.get(&step));
    let first_cap = match (step, configured) {
        (Step::Code, _) => ceiling,
        // A low ceiling shrinks the room for reasoning, but never the configured cap itself.
        (_, Some(cap)) => cap.get().saturating_add(room).min(ceiling).max(cap.get()),
        (Step::Planning | Step::Review, None) => ceiling.min(6_000 + room),
        (_, None) => ceiling.min(2_000 + room),
    };
    Candidate {
        provider,
        first_cap,
        ceiling,
    }
}
