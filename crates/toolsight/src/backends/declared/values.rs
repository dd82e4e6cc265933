//! One call's arguments, put into the places that the owner made for them.

use std::borrow::Cow;

use toolsight_core::config::declared::{Inputs, Piece, Template};
use toolsight_core::json::{Kind, Node, RawJson};
use toolsight_core::{Basis, Effect, Response, Status, Verdict, plain_name};

use super::variables::Variables;

/// An argument that cannot be passed on as data.
#[derive(Debug)]
pub(super) struct Refusal {
    pub input: String,
    /// Follows the input's name in a sentence.
    pub problem: &'static str,
}

impl Refusal {
    /// Blames the first input of `template`.
    pub fn of(template: &Template, problem: &'static str) -> Self {
        Self { input: template.inputs().next().unwrap_or_default().to_owned(), problem }
    }
}

impl From<Refusal> for Response {
    fn from(Refusal { input, problem }: Refusal) -> Self {
        let verdict = Verdict::new(Status::InvalidInput, Basis::Contract, "arguments-stay-data")
            .with_message(format!("The argument {} {problem}.", plain_name(&input)))
            .with_effect(Effect::None);
        Self::Stated(Box::new(verdict), None)
    }
}

/// Writes an input's or a variable's value as its place needs it.
pub(super) type Encode<'e> = &'e dyn Fn(&Piece, &str) -> Result<String, &'static str>;

/// What a template is filled with.
#[derive(Clone, Copy)]
pub(super) struct Values<'a> {
    pub inputs: &'a Inputs,
    pub variables: &'a Variables,
    arguments: Node<'a>,
}

impl<'a> Values<'a> {
    /// The owner can turn validation off, so what is required is checked here too.
    pub fn new(
        inputs: &'a Inputs,
        variables: &'a Variables,
        arguments: &'a RawJson,
    ) -> Result<Self, Refusal> {
        let values = Self { inputs, variables, arguments: arguments.node() };
        match inputs.iter().find(|(name, input)| input.is_required && values.given(name).is_none()) {
            Some((name, _)) => Err(Refusal { input: name.to_owned(), problem: "is missing" }),
            None => Ok(values),
        }
    }

    /// The argument as it was given, which may be `null`, or else its default.
    pub fn given(&self, name: &str) -> Option<Node<'a>> {
        let [given] = self.arguments.fields([name]);
        let default = || Some(self.inputs.get(name)?.default.as_ref()?.node());
        given.filter(|given| !given.is_null()).or_else(default).or(given)
    }

    /// The filled template; `None` if it names an input that has no value. A list is written as JSON.
    pub fn fill(&self, template: &Template, encode: Encode<'_>) -> Result<Option<String>, Refusal> {
        self.fill_with(template, encode, None)
    }

    /// The template filled once for each item of the first list that it names, or else at most once.
    pub fn fill_each(&self, template: &Template, encode: Encode<'_>) -> Result<Vec<String>, Refusal> {
        let filled = self.rounds(template.inputs()).map(|item| self.fill_with(template, encode, item));
        filled.filter_map(Result::transpose).collect()
    }

    /// Each item of the first list among `names`, or one round with none if there is no list.
    pub fn rounds<'n>(
        &self,
        mut names: impl Iterator<Item = &'n str>,
    ) -> impl Iterator<Item = Option<(&'n str, Node<'a>)>> {
        let list =
            names.find_map(|name| Some((name, self.given(name).filter(|it| it.kind() == Kind::Array)?)));
        let items =
            list.into_iter().flat_map(|(name, list)| list.items().map(move |item| Some((name, item))));
        items.chain(list.is_none().then_some(None))
    }

    /// The filled template, with `item` in place of the list that it is from.
    pub fn fill_with(
        &self,
        template: &Template,
        encode: Encode<'_>,
        item: Option<(&str, Node<'a>)>,
    ) -> Result<Option<String>, Refusal> {
        let mut filled = String::new();
        for piece in &template.0 {
            let (name, value) = match piece {
                Piece::Text(text) => {
                    filled.push_str(text);
                    continue;
                }
                Piece::Variable(name) => (name, Cow::Borrowed(self.variables.get(name))),
                Piece::Input(name) => {
                    let value = item.filter(|(list, _)| list == name).map(|(_, item)| item);
                    let Some(value) = value.or_else(|| self.given(name)).filter(|it| !it.is_null()) else {
                        return Ok(None);
                    };
                    (name, self.spell(name, value))
                }
            };
            filled += &encode(piece, &value).map_err(|problem| Refusal { input: name.clone(), problem })?;
        }
        Ok(Some(filled))
    }

    /// JSON Schema counts `7.0` as an integer, but a route or an option would not.
    fn spell(&self, name: &str, value: Node<'a>) -> Cow<'a, str> {
        let is_integer =
            value.kind() == Kind::Number && self.inputs.get(name).is_some_and(|it| it.has_type("integer"));
        match value.raw().split_once('.') {
            Some((whole, zeros)) if is_integer && zeros.bytes().all(|digit| digit == b'0') => whole.into(),
            _ => value.to_text(),
        }
    }
}

/// For a place that takes any text.
pub(super) fn as_it_is(_: &Piece, value: &str) -> Result<String, &'static str> {
    Ok(value.to_owned())
}
