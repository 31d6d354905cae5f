//! Reading one service's variables, and noting those that it lacks.

use anyhow::Result;
use reqwest::Url;

use crate::error::invalid;
use crate::http::parse_base_url;

/// As for a label of a host name.
const LONGEST_NAME: usize = 63;
const LONGEST_PROJECT: usize = 200;

/// Gives a variable's value, unless it is unset or empty.
pub type Source<'a> = &'a dyn Fn(&str) -> Option<String>;

pub struct Variables<'a> {
    source: Source<'a>,
    pub missing: Vec<String>,
    /// Those that have gone into the address, or could have.
    pub of_the_address: Vec<String>,
}

impl<'a> Variables<'a> {
    pub fn new(source: Source<'a>) -> Self {
        Self {
            source,
            missing: Vec::new(),
            of_the_address: Vec::new(),
        }
    }

    pub fn optional(&self, variable: &str) -> Option<String> {
        (self.source)(variable)
    }

    pub fn has(&self, variable: &str) -> bool {
        self.optional(variable).is_some()
    }

    /// Empty if it is missing.
    pub fn required(&mut self, variable: &str) -> String {
        if !self.has(variable) {
            self.missing.push(variable.to_owned());
        }
        self.optional(variable).unwrap_or_default()
    }

    pub fn url(&self, variable: &str) -> Result<Option<Url>> {
        match self.optional(variable) {
            Some(value) => Ok(Some(parse_base_url(variable, &value)?)),
            None => Ok(None),
        }
    }

    /// An address that takes the place of the service's own.
    pub fn gateway(&mut self, variable: &str) -> Result<Option<Url>> {
        if self.has(variable) {
            self.of_the_address.push(variable.to_owned());
        }
        self.url(variable)
    }

    /// An address that is named in messages even where it is unset.
    pub fn address(&mut self, variable: &str) -> Result<Option<Url>> {
        self.of_the_address.push(variable.to_owned());
        self.url(variable)
    }

    pub fn gateway_or(&self, gateway: Option<Url>, own: &str) -> Result<Url> {
        match gateway {
            Some(url) => Ok(url),
            None => self.own_address(own),
        }
    }

    /// A service's own address, with the names that were read in it.
    pub fn own_address(&self, address: &str) -> Result<Url> {
        let names = self.of_the_address.join(" and ");
        Url::parse(address).map_err(|_| invalid!("{address} is no address; check {names}"))
    }

    /// A region or a resource. It becomes part of a host name, and must stay within one label.
    pub fn name(&mut self, variable: &str) -> Result<String> {
        let name = self.part(variable, "-", LONGEST_NAME)?;
        Ok(name.to_lowercase())
    }

    /// It becomes one segment of a path. Old ones look like `example.com:shop`.
    pub fn project(&mut self, variable: &str) -> Result<String> {
        self.part(variable, "-_.:", LONGEST_PROJECT)
    }

    fn part(&mut self, variable: &str, punctuation: &str, longest: usize) -> Result<String> {
        self.of_the_address.push(variable.to_owned());
        let value = self.required(variable);
        let is_allowed = |c: char| c.is_ascii_alphanumeric() || punctuation.contains(c);
        let starts_badly = value.starts_with(|c: char| !c.is_ascii_alphanumeric());
        if starts_badly || value.len() > longest || !value.chars().all(is_allowed) {
            return Err(invalid!(
                "{variable} must be a plain name: up to {longest} letters and digits, with any \
                 of `{punctuation}` between them"
            ));
        }
        Ok(value)
    }
}
