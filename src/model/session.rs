//! A turn's conversation with one provider, and how each request is fitted to what that provider
//! takes: its window, its output cap and its features.

use serde_json::Value;

use super::call::Call;
use super::conversation::Conversation;
use super::feature::{Feature, Features};
use super::receive::RETRY_TIME;
use super::rejection::Rejection;
use super::window::{IMAGE_BYTES, Window, fit_results};
use super::wire::{Ending, Opening, Reply, Request, ToolCall, Wire};
use super::{Candidate, Failure, Image, Provider, Schema, ToolResult, ToolSpec, Turn, remarks};
use crate::http::Patience;

/// A cap is not lowered further from here, since no answer would fit.
const LOWEST_CAP: u32 = 1_000;

/// What outlasts a conversation and a provider. The edits do too, but the tools hold those.
#[derive(Default)]
pub(super) struct Progress {
    had_good_reply: bool,
    has_used_tools: bool,
    notes: String,
    pub images: Images,
    /// The last valid answer that the inspector sent back to the present provider.
    pub sent_back: Option<Value>,
}

/// How the prompt's images have fared with the present provider.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Images {
    #[default]
    Untried,
    /// No good reply has come for them yet.
    Sent,
    Accepted,
    Refused,
}

/// What the next request asks for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Wanted {
    /// Tool calls or the answer, as the model chooses.
    Work,
    Answer,
    Notes,
}

pub(super) struct Session<'a> {
    turn: &'a Turn<'a>,
    provider: &'a Provider,
    pub progress: &'a mut Progress,
    pub wanted: Wanted,
    features: Features,
    window: Window,
    conversation: Conversation,
    cap: u32,
    ceiling: u32,
    tool_calls_left: usize,
    /// The bytes of a request that are not history.
    frame_bytes: usize,
    /// The bytes of this conversation's last answered request.
    answered_bytes: usize,
    was_told_to_wind_up: bool,
    /// Whether the conversation has any of the prompt's excerpts. Once left out, they stay out.
    shows_excerpts: bool,
}

impl<'a> Session<'a> {
    pub async fn start(
        turn: &'a Turn<'a>,
        candidate: &Candidate<'a>,
        progress: &'a mut Progress,
    ) -> Result<Self, Failure> {
        let mut session = Self {
            turn,
            provider: candidate.provider,
            progress,
            wanted: Wanted::Work,
            features: Features::default(),
            window: Window::new(candidate.provider.context_window),
            conversation: Conversation::default(),
            cap: candidate.first_cap,
            ceiling: candidate.ceiling,
            tool_calls_left: turn.max_tool_calls,
            frame_bytes: 0,
            answered_bytes: 0,
            was_told_to_wind_up: false,
            shows_excerpts: true,
        };
        session.start_conversation().await?;
        Ok(session)
    }

    /// Begins from the prompt and, if work was done before, from the notes and the changes.
    async fn start_conversation(&mut self) -> Result<(), Failure> {
        self.wanted = Wanted::Work;
        let frame = self.wire().frame(&self.request());
        self.frame_bytes = Conversation::default().body(&frame).len();

        let prompt = &self.turn.prompt;
        let mut shared = vec![prompt.shared.clone()];
        let mut task = vec![prompt.task.clone()];
        if let Some(schema) = self.turn.expected.schema() {
            let is_shown_by_server = self.wire().takes_schema_with_tools()
                && schema.is_closed()
                && self.features.has(Feature::Schema);
            if !is_shown_by_server {
                task.push(remarks::answer_schema(schema));
            }
        }
        if self.progress.has_used_tools
            && let Some(tools) = self.turn.tools
        {
            let diff = tools.changes().await.map_err(Failure::of_tools)?;
            let prompt_bytes = self.frame_bytes + prompt.shared.len() + prompt.task.len();
            let limit = self.window.handover_limit(prompt_bytes);
            task.push(remarks::handover(&self.progress.notes, &diff, limit));
            // After an edit, the excerpts may no longer be what the tools read.
            self.shows_excerpts &= diff.is_empty();
            tools.start_over();
        }
        let images = self.choose_images(&mut task);

        let text_bytes: usize = shared.iter().chain(&task).map(String::len).sum();
        let bytes = self.frame_bytes + text_bytes + images.len() * IMAGE_BYTES;
        if self.shows_excerpts {
            self.shows_excerpts = self.add_excerpts(bytes, &mut shared, &mut task);
        }
        let opening = Opening {
            system: prompt.system,
            images: &images,
            shared: &shared.join("\n\n"),
            task: &task.join("\n\n"),
            marks_cache: self.features.has(Feature::CacheMarks),
        };
        self.conversation = Conversation::new(self.wire(), &opening);
        self.window.start_conversation(self.bytes());
        self.answered_bytes = 0;
        self.was_told_to_wind_up = false;
        Ok(())
    }

    /// Adds the excerpts that fit beside the opening's other `bytes`, and tells whether any did.
    fn add_excerpts(&self, bytes: usize, shared: &mut Vec<String>, task: &mut Vec<String>) -> bool {
        let extras = &self.turn.prompt.extras;
        let with_shared = bytes + extras.shared_excerpts.len();
        let with_both = with_shared + extras.task_excerpts.len();
        let mut has_added = false;
        if !extras.shared_excerpts.is_empty() && self.window.takes_opening(with_shared) {
            shared.push(extras.shared_excerpts.clone());
            has_added = true;
        }
        if !extras.task_excerpts.is_empty() && self.window.takes_opening(with_both) {
            task.insert(0, extras.task_excerpts.clone());
            has_added = true;
        }
        has_added
    }

    /// The images to send. Each of the others is named in `task`, and in the log.
    fn choose_images(&mut self, task: &mut Vec<String>) -> Vec<&'a Image> {
        let mut images = Vec::new();
        for image in &self.turn.prompt.extras.images {
            if self.progress.images != Images::Refused && self.wire().takes_image(image) {
                images.push(image);
            } else {
                tracing::warn!(
                    "{} does not get the image {}",
                    self.provider.name,
                    image.name
                );
                task.push(remarks::unsent_image(&image.name));
            }
        }
        if !images.is_empty() && self.progress.images == Images::Untried {
            self.progress.images = Images::Sent;
        }
        images
    }

    fn wire(&self) -> &'a dyn Wire {
        &*self.provider.wire
    }

    pub fn tools(&self) -> &'a [ToolSpec] {
        match self.turn.tools {
            Some(tools) if self.turn.max_tool_calls > 0 && self.features.has(Feature::Tools) => {
                tools.specs()
            }
            _ => &[],
        }
    }

    pub fn has_tool_calls_left(&self) -> bool {
        self.tool_calls_left > 0 && !self.tools().is_empty()
    }

    pub fn may_call_tools(&self) -> bool {
        self.wanted == Wanted::Work && self.has_tool_calls_left()
    }

    pub fn has_replies(&self) -> bool {
        self.conversation.has_replies()
    }

    /// The size of the next request.
    fn bytes(&self) -> usize {
        self.frame_bytes + self.conversation.bytes()
    }

    /// The output cap of the next request.
    pub fn cap(&self) -> u32 {
        self.window.fit_cap(self.cap, self.bytes())
    }

    /// Whether the server would enforce the schema if only the tools were off.
    pub fn tools_hold_schema_back(&self) -> bool {
        self.turn.expected.schema().is_some()
            && self.features.has(Feature::Schema)
            && self.may_call_tools()
            && !self.wire().takes_schema_with_tools()
    }

    fn enforced_schema(&self) -> Option<&'a Schema> {
        let is_usable = self.features.has(Feature::Schema) && !self.tools_hold_schema_back();
        if is_usable && self.wanted != Wanted::Notes {
            self.turn.expected.schema()
        } else {
            None
        }
    }

    fn request(&self) -> Request<'_> {
        let effort = if self.features.has(Feature::ReasoningEffort) {
            self.provider.reasoning_effort.as_deref()
        } else {
            None
        };
        Request {
            model: &self.provider.model,
            effort,
            prompt: &self.turn.prompt,
            tools: self.tools(),
            may_call_tools: self.may_call_tools(),
            schema: self.enforced_schema(),
            cap: self.cap(),
            features: &self.features,
        }
    }

    pub async fn ask(&mut self) -> Result<Reply, Rejection> {
        self.warn_of_limits();
        let request = self.request();
        let call = Call {
            provider: self.provider,
            meter: self.turn.meter,
            body: self.conversation.body(&self.wire().frame(&request)),
            request: &request,
            text_bytes: self.bytes(),
            repeated_bytes: self.answered_bytes,
        };
        let patience = if self.progress.had_good_reply {
            Patience::AllOf(RETRY_TIME)
        } else {
            Patience::FiveTriesWithin(RETRY_TIME)
        };
        let reply = call.make(patience).await?;
        self.progress.had_good_reply |= !reply.is_empty();
        let is_usable = !reply.is_empty() && !matches!(reply.ending, Ending::Failed(_));
        if is_usable && self.progress.images == Images::Sent {
            self.progress.images = Images::Accepted;
        }
        self.answered_bytes = self.bytes();
        self.window.note_request(self.answered_bytes, reply.usage);
        Ok(reply)
    }

    fn warn_of_limits(&mut self) {
        if self.was_told_to_wind_up || !self.progress.has_used_tools || !self.may_call_tools() {
            return;
        }
        let mut limit = self.turn.meter.near_limit();
        if self.tool_calls_left <= self.turn.max_tool_calls / 10 {
            limit = Some("tool calls");
        }
        if let Some(limit) = limit {
            tracing::info!("the model is nearly out of {limit}, and is told to wind up");
            self.say(&remarks::wind_up(limit));
            self.was_told_to_wind_up = true;
        }
    }

    pub fn say(&mut self, remark: &str) {
        self.conversation.add_remark(self.wire(), remark);
    }

    /// Puts a reply into the history.
    pub fn keep(&mut self, reply: &Reply) {
        let before = self.bytes();
        self.conversation.add_reply(&reply.items);
        self.window.note_reply(self.bytes() - before, reply.usage);
    }

    /// Runs the calls of a reply that was kept, and adds their results. If the conversation is then
    /// full, the next request asks for notes.
    pub async fn answer_calls(&mut self, calls: Vec<ToolCall>) -> Result<(), Failure> {
        let mut results = self.run_tools(&calls).await?;
        let was_cut = fit_results(&mut results, self.window.room(self.bytes()));
        if self.tool_calls_left == 0
            && let Some(Ok(last) | Err(last)) = results.last_mut()
        {
            last.push_str(&format!("\n[{}]", remarks::NO_MORE_TOOLS));
        }
        results.resize(calls.len(), Err(remarks::NO_MORE_TOOLS.into()));
        let results: Vec<_> = calls.into_iter().zip(results).collect();
        self.conversation.add_results(self.wire(), &results);

        self.wanted = Wanted::Work;
        if self.may_call_tools() && (was_cut || self.window.is_full(self.bytes())) {
            self.wanted = Wanted::Notes;
            self.say(remarks::WRITE_NOTES);
        }
        Ok(())
    }

    /// Runs as many of `calls` as are still allowed.
    async fn run_tools(&mut self, calls: &[ToolCall]) -> Result<Vec<ToolResult>, Failure> {
        let tools = match self.turn.tools {
            Some(tools) if self.has_tool_calls_left() => tools,
            _ => return Ok(Vec::new()),
        };
        let allowed: Vec<(&str, &Value)> = calls
            .iter()
            .take(self.tool_calls_left)
            .map(|call| (call.name.as_str(), &call.arguments))
            .collect();
        self.tool_calls_left -= allowed.len();
        self.progress.has_used_tools = true;
        tools.run(&allowed).await.map_err(Failure::of_tools)
    }

    /// Takes the reply as notes, and starts a new conversation. Without notes the old ones serve.
    pub async fn hand_over(&mut self, reply: Reply) -> Result<(), Failure> {
        // Some servers cannot switch tools off. The edits in such a reply are paid for.
        if matches!(reply.ending, Ending::Complete) && !reply.calls.is_empty() {
            self.run_tools(&reply.calls).await?;
        } else if !reply.text.trim().is_empty() {
            self.progress.notes = reply.text;
        }
        tracing::info!("the conversation is nearly full, so a new one starts from its notes");
        self.shows_excerpts = false;
        self.start_conversation().await
    }

    /// Goes up to the ceiling, and tells whether that gives the next request more room.
    pub fn raise_cap(&mut self) -> bool {
        let before = self.cap();
        self.cap = self.cap.max(self.ceiling);
        self.cap() > before
    }

    /// After a request was too long. Fails with `failure` if it cannot be made shorter.
    pub async fn make_room(
        &mut self,
        stated_window: Option<u64>,
        counts_cap: bool,
        failure: Failure,
    ) -> Result<(), Failure> {
        let is_bare_prompt = !self.has_replies() && !self.progress.has_used_tools;
        // A refusal that states no window may be about bytes, of which images take the most.
        if self.conversation.has_images() && stated_window.is_none() && !counts_cap {
            tracing::warn!("the request is too large; asking again without images");
            self.progress.images = Images::Refused;
            return self.start_conversation().await;
        }
        if is_bare_prompt && self.shows_excerpts {
            tracing::warn!("the request does not fit the window; asking again with less");
            // Once the window is known, the opening takes only the excerpts that fit.
            self.shows_excerpts = self.window.learn(stated_window);
            return self.start_conversation().await;
        }
        // Nothing more can be left out of a bare prompt, so only a lower cap can help.
        if is_bare_prompt && self.cap() <= LOWEST_CAP {
            return Err(failure);
        }
        let blames_cap = counts_cap || is_bare_prompt;
        let counted_cap = if blames_cap { Some(self.cap()) } else { None };
        self.window.shrink(self.bytes(), counted_cap, stated_window);
        if is_bare_prompt || (counts_cap && self.window.room(self.bytes()) > 0) {
            tracing::warn!("the request does not fit the window; asking again with a lower cap");
            return Ok(());
        }
        tracing::warn!("the conversation does not fit the window, so a new one starts");
        self.shows_excerpts = false;
        self.start_conversation().await
    }

    /// After the cap was refused in a message that holds these `numbers`.
    pub fn lower_cap(&mut self, numbers: &[u32], failure: Failure) -> Result<(), Failure> {
        let refused = self.cap();
        if refused <= LOWEST_CAP {
            return Err(failure);
        }
        let lower = numbers
            .iter()
            .filter(|number| (LOWEST_CAP..refused).contains(number));
        self.cap = match lower.max() {
            // Rounded down, because a stated limit may be exclusive.
            Some(limit) => limit / 8 * 8,
            None => refused / 2,
        };
        self.ceiling = self.cap;
        tracing::warn!("{failure}; asking again with a cap of {}", self.cap);
        Ok(())
    }

    /// After a refusal that `named` these features.
    pub async fn drop_feature(
        &mut self,
        named: &[Feature],
        failure: Failure,
    ) -> Result<(), Failure> {
        let Some(feature) = self.features.drop_one_of(named) else {
            return Err(failure);
        };
        if feature == Feature::Tools && self.turn.makes_edits {
            let message = format!("editing needs a model that takes tools: {failure}");
            return Err(Failure::unavailable(message));
        }
        tracing::warn!("{failure}; going on without {}", feature.name());
        let changes_history = match feature {
            Feature::CacheMarks
            | Feature::ReasoningReplay
            | Feature::Tools
            | Feature::StrictTools => true,
            // The opening must now show the schema, unless it does already.
            Feature::Schema => self.wire().takes_schema_with_tools(),
            _ => false,
        };
        if changes_history {
            self.start_conversation().await?;
        }
        Ok(())
    }
}
