//! Prompt templates.

use std::collections::BTreeMap;

use anyhow::Result;
use handlebars::template::{Parameter, TemplateElement};
use handlebars::{Handlebars, TemplateError, TemplateErrorReason, no_escape};

use crate::config::Document;
use crate::error::did_you_mean;

/// The template compiler recurses, so deep nesting is refused before it gets there.
const BLOCK_LIMIT: usize = 64;
/// Its time grows with the size times the number of tags.
const SIZE_LIMIT: usize = 200_000;
const TAG_LIMIT: usize = 1_000;
const HELPERS: [&str; 12] = [
    "if", "unless", "with", "eq", "ne", "gt", "gte", "lt", "lte", "and", "or", "not",
];

/// A Handlebars template whose values are neither escaped nor expanded again.
pub struct Template {
    document: Document,
    engine: Handlebars<'static>,
}

impl Template {
    /// Fails on a variable that is not one of `variables`, also in a branch that is never taken.
    pub fn compile(document: Document, variables: &[&str]) -> Result<Self> {
        if document.text.trim().is_empty() {
            return Err(document.error(
                "the file is empty; write the task in it, or delete it for the built-in one",
            ));
        }
        // A quoted workflow expression is text.
        let source = document.text.replace("${{", "$\\{{");
        if nesting(&source) > BLOCK_LIMIT {
            return Err(
                document.error(format!("nesting is deeper than the limit of {BLOCK_LIMIT}"))
            );
        }
        if source.len() > SIZE_LIMIT || source.matches("{{").count() > TAG_LIMIT {
            return Err(document.error("the template is past the limit of 200 kB and 1,000 tags"));
        }
        let compiled = handlebars::Template::compile(&source)
            .map_err(|error| document.error(describe(&error)))?;
        check(&compiled, variables).map_err(|fault| document.error(fault))?;
        let mut engine = Handlebars::new();
        engine.set_strict_mode(true);
        engine.register_escape_fn(no_escape);
        engine.register_template("prompt", compiled);
        Ok(Self { document, engine })
    }

    pub fn render(&self, values: &[(&str, &str)]) -> Result<String> {
        let values: BTreeMap<_, _> = values.iter().copied().collect();
        self.engine
            .render("prompt", &values)
            .map_err(|error| self.document.error(error))
    }
}

fn describe(error: &TemplateError) -> String {
    let reason = match error.reason() {
        // The library's own words are a list of its grammar's rules.
        TemplateErrorReason::InvalidSyntax(_) => {
            "a tag is malformed, or a tag or a block is not closed; for plain braces, write \\{{"
                .to_owned()
        }
        reason => reason.to_string(),
    };
    match error.pos() {
        Some((line, _)) => format!("line {line}: not a valid template: {reason}"),
        None => format!("not a valid template: {reason}"),
    }
}

/// How deep blocks and subexpressions go.
fn nesting(source: &str) -> usize {
    let mut blocks = 0_usize;
    let mut deepest = 0;
    for tag in source.split("{{").skip(1) {
        let inside = tag.split("}}").next().unwrap_or_default();
        let inside = inside.trim_start_matches(['~', ' ']);
        if inside.starts_with('#') {
            blocks += 1;
        } else if inside.starts_with('/') {
            blocks = blocks.saturating_sub(1);
        }
        deepest = deepest.max(blocks + inside.matches('(').count());
    }
    deepest
}

fn check(template: &handlebars::Template, variables: &[&str]) -> Result<(), String> {
    for (element, place) in template.elements.iter().zip(&template.mapping) {
        check_element(element, variables, place.0)?;
    }
    Ok(())
}

fn check_element(element: &TemplateElement, variables: &[&str], line: usize) -> Result<(), String> {
    let helper = match element {
        TemplateElement::Expression(helper)
        | TemplateElement::HtmlExpression(helper)
        | TemplateElement::HelperBlock(helper) => helper,
        TemplateElement::RawString(_) | TemplateElement::Comment(_) => return Ok(()),
        // A partial can include itself, which would overflow the stack.
        _ => {
            return Err(format!(
                "line {line}: partials and decorators are not supported"
            ));
        }
    };
    if helper.params.is_empty() && !helper.block {
        return check_parameter(&helper.name, variables, line);
    }
    if let Some(name) = helper.name.as_name()
        && !HELPERS.contains(&name)
    {
        return Err(format!(
            "line {line}: unknown helper `{name}`{}; the helpers are {}",
            did_you_mean(name, HELPERS),
            HELPERS.join(", ")
        ));
    }
    for parameter in &helper.params {
        check_parameter(parameter, variables, line)?;
    }
    for branch in helper.template.iter().chain(&helper.inverse) {
        check(branch, variables)?;
    }
    Ok(())
}

fn check_parameter(parameter: &Parameter, variables: &[&str], line: usize) -> Result<(), String> {
    if let Parameter::Subexpression(inner) = parameter {
        return check_element(inner.as_element(), variables, line);
    }
    match parameter.as_name() {
        Some(name) if name != "this" && !variables.contains(&name) => Err(format!(
            "line {line}: unknown variable `{name}`{}; the variables are {}",
            did_you_mean(name, variables.iter().copied()),
            variables.join(", ")
        )),
        _ => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn render(source: &str) -> Result<String, String> {
        let template = Template::compile(
            Document {
                name: "t.md".into(),
                text: source.to_owned().into(),
            },
            &["TITLE"],
        );
        template
            .and_then(|template| template.render(&[("TITLE", "a < {{TITLE}} & b")]))
            .map_err(|error| error.to_string())
    }

    #[test]
    fn values_and_workflow_expressions_stay_text() {
        assert_eq!(render("\\{{ a }}").unwrap(), "{{ a }}");
        assert_eq!(
            render("{{TITLE}} ${{ github.sha }}{{#if TITLE}}!{{/if}}").unwrap(),
            "a < {{TITLE}} & b ${{ github.sha }}!"
        );
    }

    #[test]
    fn a_fault_is_named_with_its_line_even_in_a_branch_not_taken() {
        let unknown = render("\n{{#if TITLE}}{{else}}\n{{TITEL}}{{/if}}").unwrap_err();
        assert_eq!(
            unknown,
            "t.md: line 3: unknown variable `TITEL` (did you mean `TITLE`?); \
             the variables are TITLE"
        );
        let many_tags = "{{TITLE}}".repeat(1_001);
        let deep_blocks = "{{#if TITLE}}".repeat(100_000);
        for (source, fault) in [
            ("{{#if (eq NOPE 1)}}{{/if}}", "`NOPE`"),
            (
                "{{#iff TITLE}}{{/iff}}",
                "unknown helper `iff` (did you mean `if`?)",
            ),
            (&many_tags, "1,000 tags"),
            (" \n", "the file is empty"),
            ("{{#if TITLE}}", "a block is not closed"),
            ("{{#if TITLE}}{{/unless}}", "\"unless\" is closing"),
            ("{{#*inline \"a\"}}{{> a}}{{/inline}}{{> a}}", "partials"),
            (&deep_blocks, "limit of 64"),
        ] {
            let error = render(source).unwrap_err();
            assert!(error.contains(fault), "{error}");
        }
    }
}
