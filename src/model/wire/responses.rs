//! OpenAI's Responses API.

use serde::Deserialize;
use serde_json::{Value, json};

use super::format::{
    Ending, Flow, Frame, Opening, Reply, Request, ToolCall, Wire, count, result_text,
};
use crate::http::segment;
use crate::model::feature::{Feature, Features};
use crate::model::json::{Parser, append, field, items, list};
use crate::model::schema::{Dialect, adapt};
use crate::model::{Failure, ToolResult, ToolSpec, Usage};
use crate::text::fingerprint;

#[derive(Debug)]
pub struct Responses;

#[derive(Deserialize)]
#[serde(tag = "type")]
enum Event {
    #[serde(
        rename = "response.output_text.delta",
        alias = "response.function_call_arguments.delta"
    )]
    Delta { delta: String },
    #[serde(rename = "response.output_item.done")]
    Item { item: Value },
    #[serde(
        rename = "response.completed",
        alias = "response.incomplete",
        alias = "response.failed"
    )]
    End { response: Value },
    #[serde(other)]
    Other,
}

#[derive(Deserialize)]
struct Response {
    status: Option<String>,
    incomplete_details: Option<IncompleteDetails>,
    output: Vec<Value>,
}

#[derive(Deserialize)]
struct IncompleteDetails {
    reason: Option<String>,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Item {
    Message {
        phase: Option<String>,
        #[serde(default)]
        content: Vec<Part>,
    },
    FunctionCall {
        call_id: Option<String>,
        name: String,
        #[serde(default)]
        arguments: Value,
    },
    #[serde(other)]
    Other,
}

#[derive(Deserialize)]
struct Part {
    text: Option<String>,
    refusal: Option<String>,
}

impl Wire for Responses {
    fn takes_schema_with_tools(&self) -> bool {
        true
    }

    fn opening(&self, opening: &Opening<'_>) -> Vec<Value> {
        let mut content = Vec::new();
        for image in opening.images {
            let url = image.data_url();
            content.push(json!({ "type": "input_text", "text": image.caption() }));
            content.push(json!({ "type": "input_image", "image_url": url, "detail": "auto" }));
        }
        if !opening.shared.is_empty() {
            // The cache matches only at breakpoints, and the implicit one is at the very end.
            let mut shared = json!({ "type": "input_text", "text": opening.shared });
            if opening.marks_cache {
                shared["prompt_cache_breakpoint"] = json!({ "mode": "explicit" });
            }
            content.push(shared);
        }
        content.push(json!({ "type": "input_text", "text": opening.task }));
        vec![json!({ "role": "user", "content": content })]
    }

    fn results(&self, results: &[(ToolCall, ToolResult)]) -> Vec<Value> {
        let item = |(call, result): &(ToolCall, ToolResult)| {
            json!({
                "type": "function_call_output",
                "call_id": call.id,
                "output": result_text(result),
            })
        };
        results.iter().map(item).collect()
    }

    fn remark(&self, text: &str, _follows_reply: bool) -> Vec<Value> {
        vec![json!({ "role": "user", "content": text })]
    }

    fn frame(&self, request: &Request<'_>) -> Frame {
        let mut before = json!({
            "model": request.model,
            "instructions": request.prompt.system,
            "store": false,
        });
        if request.features.has(Feature::CacheMarks) {
            before["prompt_cache_key"] = fingerprint(&request.prompt.shared).into();
        }
        if !request.tools.is_empty() {
            let is_strict = request.features.has(Feature::StrictTools);
            before["tools"] = request
                .tools
                .iter()
                .map(|spec| tool(spec, is_strict))
                .collect();
        }
        let mut after = json!({ "max_output_tokens": request.cap, "stream": request.streams() });
        if let Some(effort) = request.effort {
            after["reasoning"] = json!({ "effort": effort.to_lowercase() });
        }
        if let Some(schema) = request.closed_schema(Dialect::AllRequired) {
            after["text"]["format"] = json!({
                "type": "json_schema",
                "name": "answer",
                "strict": true,
                "schema": schema,
            });
        }
        if let Some(choice) = request.tool_choice() {
            after["tool_choice"] = choice.into();
        }
        Frame {
            before,
            history_key: "input",
            after,
        }
    }

    fn target(&self, _request: &Request<'_>) -> String {
        "/responses".into()
    }

    fn model_path(&self, model: &str) -> String {
        format!("/models/{}", segment(model))
    }

    fn fold(&self, body: &mut Value, event: Value) -> serde_json::Result<Flow> {
        match serde_json::from_value(event)? {
            // The last event repeats everything. These only tell what a broken stream has cost.
            Event::Delta { delta } => append(field(body, "unfinished"), &delta),
            Event::Item { item } => {
                *field(body, "unfinished") = Value::Null;
                list(field(body, "output")).push(item);
            }
            Event::End { mut response } => {
                // Some gateways send the items only once.
                if items(&response["output"]).is_empty() {
                    let streamed = std::mem::take(list(field(body, "output")));
                    *field(&mut response, "output") = streamed.into();
                }
                *body = response;
                return Ok(Flow::Closed);
            }
            Event::Other => {}
        }
        Ok(Flow::Open)
    }

    fn usage(&self, body: &Value) -> Usage {
        let usage = &body["usage"];
        Usage {
            input: count(&usage["input_tokens"]),
            cached: count(&usage["input_tokens_details"]["cached_tokens"]),
            cache_write: count(&usage["input_tokens_details"]["cache_write_tokens"]),
            output: count(&usage["output_tokens"]),
            ..Usage::default()
        }
    }

    fn reply(&self, body: Value, _features: &Features) -> serde_json::Result<Reply> {
        let usage = self.usage(&body);
        let mut response: Response = serde_json::from_value(body)?;
        let mut parser = Parser::default();
        let mut calls = Vec::new();
        let mut answer = Vec::new();
        let mut has_final_answer = false;
        for item in &mut response.output {
            match Item::deserialize(&*item)? {
                Item::Message { phase, content } => match phase.as_deref() {
                    Some("commentary") => {}
                    Some("final_answer") => {
                        answer = content;
                        has_final_answer = true;
                    }
                    _ if has_final_answer => {}
                    _ => answer = content,
                },
                Item::FunctionCall {
                    call_id,
                    name,
                    arguments,
                } => {
                    let call = ToolCall::new(call_id, name, arguments, &mut parser);
                    if !call.arguments.is_object() {
                        *field(item, "arguments") = call.replayed_arguments().to_string().into();
                    }
                    calls.push(call);
                }
                Item::Other => {}
            }
        }
        let ending = match answer.iter().find_map(|part| part.refusal.as_deref()) {
            Some(refusal) => Ending::Failed(Failure::refusal(refusal)),
            None => ending(&response),
        };
        Ok(Reply {
            items: response.output,
            text: answer.into_iter().filter_map(|part| part.text).collect(),
            calls,
            ending,
            usage,
        })
    }
}

fn tool(spec: &ToolSpec, is_strict: bool) -> Value {
    json!({
        "type": "function",
        "name": spec.name,
        "description": spec.description,
        "parameters": adapt(&spec.parameters, Dialect::AllRequired),
        "strict": is_strict,
    })
}

fn ending(response: &Response) -> Ending {
    let status = response.status.as_deref().unwrap_or("completed");
    let details = response.incomplete_details.as_ref();
    let reason = details.and_then(|details| details.reason.as_deref());
    match (status, reason) {
        ("completed", _) => Ending::Complete,
        ("incomplete", Some("max_output_tokens") | None) => Ending::CutOff,
        (_, Some("content_filter")) => Ending::Failed(Failure::refusal("content_filter")),
        (_, Some("reasoning_deadline_exceeded")) => Ending::Failed(Failure::unanswered(
            "it reasoned for too long; lower `reasoning_effort`",
        )),
        (_, Some(reason)) => Ending::Failed(Failure::unanswered(format!(
            "the response ended as {status}: {reason}"
        ))),
        (_, None) => Ending::Garbled(format!("the response ended as {status}")),
    }
}
