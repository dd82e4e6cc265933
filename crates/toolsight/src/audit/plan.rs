//! Which calls a tool gets.

use toolsight_core::Tool;
use toolsight_core::classify::{CallKind, Role};

use super::made_up::{self, Variant};
use super::parameter::{Arguments, Parameter, Sense};
use super::sample::{Absent, Purpose};
use super::words::mentions;

/// Writes that need their target to exist.
const CHANGING: &str =
    "update edit modify patch cancel refund close reopen approve reject rename move assign";

#[derive(Debug)]
pub(super) struct Probe {
    pub purpose: Purpose,
    pub arguments: Arguments,
    /// The arguments for a second call of the same kind, if they differ.
    pub twin: Option<Arguments>,
}

impl Probe {
    pub fn new(purpose: Purpose, arguments: Arguments) -> Self {
        Self { purpose, arguments, twin: None }
    }
}

#[derive(Debug)]
pub(super) struct Plan {
    pub parameters: Vec<Parameter>,
    /// Whether the tool may be given real values that its owner did not choose.
    pub only_reads: bool,
    /// Whether a success for a made-up id may be right, as when the tool creates it.
    may_create: bool,
}

impl Plan {
    pub fn of(tool: &Tool) -> Self {
        let only_reads =
            CallKind::of(&toolsight_core::Call::new(tool.clone(), serde_json::json!({}))).only_reads;
        let may_create = !only_reads && Role::of(tool) == Role::Write && !mentions(&tool.name, CHANGING);
        Self { parameters: Parameter::all(tool), only_reads, may_create }
    }

    fn required(&self) -> impl DoubleEndedIterator<Item = &Parameter> {
        self.parameters.iter().filter(|parameter| parameter.is_required)
    }

    pub fn needs_real_values(&self) -> bool {
        self.required().any(|it| it.sense.names_a_thing() || it.sense == Sense::Sql)
    }

    /// A call that needs no real value. A search is for one common letter, so that it lists something.
    pub fn ordinary(&self) -> Option<Probe> {
        let arguments = made_up::arguments(&self.parameters, Variant::First).ok()?;
        let searches =
            self.required().filter(|it| it.sense == Sense::Search && !it.is_list && self.only_reads);
        let arguments = searches.fold(arguments, |arguments, search| search.set(arguments, Some("e".into())));
        (!self.needs_real_values()).then(|| Probe::new(Purpose::Ordinary, arguments))
    }

    /// The calls that should fail or find nothing, given good arguments if any are known.
    pub fn probes(&self, good: Option<&Arguments>) -> Result<Vec<Probe>, &Parameter> {
        // A tool that may write gets nothing real beside a value that is wrong.
        let good = good.filter(|_| self.only_reads);
        let made_up = made_up::arguments(&self.parameters, Variant::First);
        let base = good.cloned().map_or(made_up, Ok)?;
        let naming: Vec<_> =
            self.required().filter(|it| it.sense.names_a_thing() || it.sense == Sense::Sql).collect();
        let mut probes = Vec::from_iter(self.absent(&base, good, &naming));
        if let ([_, .., last], Some(_)) = (&naming[..], good) {
            probes.extend(self.absent(&base, good, &[last]));
        }
        if !self.only_reads {
            return Ok(probes);
        }
        let is_optional_id = |it: &&Parameter| it.sense == Sense::Id && naming.is_empty();
        probes.extend(
            self.parameters.iter().find(is_optional_id).and_then(|it| self.absent(&base, good, &[it])),
        );
        let with =
            |parameter: &Parameter, purpose, value| Probe::new(purpose, parameter.set(base.clone(), value));
        let first = |sense| self.parameters.iter().find(|it| it.sense == sense);
        if let Some(search) = first(Sense::Search) {
            let value = made_up::value(search, Variant::First, None);
            probes.extend(value.map(|it| with(search, Purpose::NoMatch, Some(it.value))));
        }
        if let Some(limit) = first(Sense::Limit).filter(|_| good.is_some()) {
            probes.push(with(limit, Purpose::SmallestPage, Some(made_up::number(&limit.schema, 1).value)));
        }
        if let Some(needed) = self.required().filter(|it| !it.sense.is_address()).min_by_key(|it| it.sense) {
            let name = || needed.name().to_owned();
            probes.push(with(needed, Purpose::Missing(name()), None));
            if needed.schema.get("type").is_some() {
                probes.push(with(needed, Purpose::Mistyped(name()), Some(made_up::mistyped(needed))));
            }
        }
        Ok(probes)
    }

    /// A call in which these arguments name nothing that exists.
    fn absent(&self, base: &Arguments, good: Option<&Arguments>, naming: &[&Parameter]) -> Option<Probe> {
        let subject = naming.iter().min_by_key(|it| it.sense)?;
        let value = |it: &Parameter, variant| made_up::value(it, variant, good.and_then(|good| it.get(good)));
        let [arguments, twin] = [Variant::First, Variant::Second].map(|variant| {
            naming.iter().try_fold(base.clone(), |arguments, it| {
                Some(it.set(arguments, Some(value(it, variant)?.value)))
            })
        });
        let is_sure = value(subject, Variant::First)?.is_impossible
            && subject.is_required
            && !subject.is_list
            && !self.may_create;
        let absent = Absent { name: subject.name().to_owned(), sense: subject.sense, is_sure };
        Some(Probe { purpose: Purpose::Absent(absent), arguments: arguments?, twin })
    }
}
