//! What the harness and a worker process say to each other.
//!
//! A frame is a mark, a line of JSON, and the buffers whose sizes that line gives. Whatever stands
//! between frames is a driver's own printing, and is passed over.

use std::io::{self, BufRead, Read, Write};

use serde_json::{Value as Json, from_value, json};
use twinlane::ir::Program;
use twinlane::ir::internal::Type;
use twinlane::{Capabilities, DispatchConfig, Error, OptLevel, PassSet, Printed, Value};

use crate::fault::{Cause, Fault};
use crate::reply::Reply;
use crate::staging::Staging;

const MARK: &str = "\0twinlane ";
const LEVELS: [OptLevel; 3] = [OptLevel::O0, OptLevel::O1, OptLevel::O2];

pub(super) struct Frame {
    head: Json,
    buffers: Vec<Vec<u8>>,
}

/// A dispatch, as a worker gets it.
pub(super) struct Request {
    pub text: String,
    pub inputs: Vec<Vec<u8>>,
    pub config: DispatchConfig,
    pub staging: Staging,
}

/// A field of a head, or `None` from the function if it is not of the type that its place needs.
macro_rules! field {
    ($head:expr, $name:literal) => {
        from_value($head[$name].clone()).ok()?
    };
}

/// Writes and reads the fields of `Capabilities` by one list of their names.
macro_rules! capability_fields {
    ($($name:ident)*) => {
        fn capabilities_to_json(device: &Capabilities) -> Json {
            json!({ $(stringify!($name): device.$name),* })
        }

        fn capabilities_from_json(json: &Json) -> Option<Capabilities> {
            let mut device = Capabilities::default();
            $(device.$name = from_value(json[stringify!($name)].clone()).ok()?;)*
            Some(device)
        }
    };
}

capability_fields! {
    device driver f16 f64 subgroups int64_atomics max_workgroup_size max_workgroup_invocations max_shared_bytes
    max_buffers max_binding max_buffer_bytes
}

impl Frame {
    pub fn write(&self, to: &mut impl Write) -> io::Result<()> {
        let sizes: Vec<usize> = self.buffers.iter().map(Vec::len).collect();
        to.write_all(format!("{MARK}{}\n", json!([self.head, sizes])).as_bytes())?;
        self.buffers.iter().try_for_each(|buffer| to.write_all(buffer))?;
        to.flush()
    }

    /// The next frame, or `None` if the other side has gone or talks nonsense.
    pub fn read(from: &mut impl BufRead) -> Option<Self> {
        let mut lines = from.by_ref().split(b'\n').map_while(Result::ok);
        let line =
            lines.find_map(|line| Some(String::from_utf8_lossy(&line).split_once(MARK)?.1.to_owned()))?;
        let (head, sizes): (Json, Vec<usize>) = serde_json::from_str(&line).ok()?;
        let buffer = |size: usize| {
            let mut bytes = Vec::new();
            bytes.try_reserve_exact(size).ok()?;
            (from.by_ref().take(size as u64).read_to_end(&mut bytes).ok()? == size).then_some(bytes)
        };
        Some(Self { head, buffers: sizes.into_iter().map(buffer).collect::<Option<_>>()? })
    }

    /// A worker's first frame: its backend's name and device, or why it has none.
    pub fn of_greeting(acquired: Result<(&str, Capabilities), &Error>) -> Self {
        let head = match acquired {
            Ok((name, device)) => json!({ "name": name, "capabilities": capabilities_to_json(&device) }),
            Err(Error::Unavailable { reason, .. }) => json!({ "unavailable": reason }),
            Err(error) => json!({ "broken": error.to_string() }),
        };
        Self { head, buffers: Vec::new() }
    }

    pub fn into_greeting(self, backend: &str) -> Option<Result<(String, Capabilities), Error>> {
        let head = self.head;
        Some(match (head["unavailable"].as_str(), head["broken"].as_str()) {
            (Some(reason), _) => Err(Error::unavailable(backend, reason)),
            (_, Some(reason)) => Err(Error::device(backend, reason)),
            _ => Ok((field!(head, "name"), capabilities_from_json(&head["capabilities"])?)),
        })
    }

    pub fn of_request(
        program: &Program,
        inputs: &[Vec<u8>],
        config: &DispatchConfig,
        staging: Staging,
    ) -> Self {
        let param =
            |(name, value): (&str, Value)| json!([name, value.data_type().to_string(), value.to_le_bytes()]);
        let options = config.options();
        let head = json!({
            "program": program.to_string(),
            "params": config.params().map(param).collect::<Vec<_>>(),
            "grid": config.grid(),
            "workgroup_size": config.workgroup_size(),
            "level": LEVELS.iter().position(|level| *level == options.opt_level),
            "floats": options.floats.name(),
            "fast_math": options.fast_math,
            "unchecked": options.unchecked,
            "disabled_passes": options.disabled_passes.0,
            "misalignment": staging.misalignment,
            "sequence": staging.sequence,
        });
        Self { head, buffers: inputs.to_vec() }
    }

    pub fn into_request(self) -> Option<Request> {
        let Self { head, buffers } = self;
        let level: usize = field!(head, "level");
        let floats = head["floats"].as_str()?.parse().ok()?;
        let mut config = DispatchConfig::default()
            .with_opt_level(*LEVELS.get(level)?)
            .with_floats(floats)
            .with_fast_math(field!(head, "fast_math"))
            .with_disabled_passes(PassSet(field!(head, "disabled_passes")));
        let (grid, size): (Option<_>, Option<_>) = (field!(head, "grid"), field!(head, "workgroup_size"));
        config = grid.into_iter().fold(config, DispatchConfig::with_grid);
        config = size.into_iter().fold(config, DispatchConfig::with_workgroup_size);
        let params: Vec<(String, String, Vec<u8>)> = field!(head, "params");
        for (name, ty, bytes) in params {
            let ty = Type::SCALARS.into_iter().find(|scalar| scalar.name() == ty)?;
            config = config.with_param(name.as_str(), Value::from_le_bytes(ty.into(), &bytes)?);
        }
        if field!(head, "unchecked") {
            // SAFETY: whoever made the configuration that was sent made this promise, for this dispatch.
            #[allow(unsafe_code)]
            let unchecked = unsafe { config.with_unchecked() };
            config = unchecked;
        }
        let staging =
            Staging { misalignment: field!(head, "misalignment"), sequence: field!(head, "sequence") };
        Some(Request { text: field!(head, "program"), inputs: buffers, config, staging })
    }

    pub fn of_reply(Reply { answer, printed }: Reply) -> Self {
        let fault = answer.as_ref().err().map(|Fault { cause, message, detail }| {
            (Cause::ALL.iter().position(|known| known == cause), message, detail)
        });
        let lines =
            printed.as_ref().map(|it| Vec::from_iter(it.lines.iter().map(|line| (line.gid, &line.text))));
        let head =
            json!({ "fault": fault, "lines": lines, "dropped": printed.as_ref().map(|it| it.dropped) });
        Self { head, buffers: answer.unwrap_or_default() }
    }

    pub fn into_reply(self) -> Option<Reply> {
        let fault: Option<(usize, String, String)> = field!(self.head, "fault");
        let answer = match fault {
            None => Ok(self.buffers),
            Some((cause, message, detail)) => Err(Fault { cause: *Cause::ALL.get(cause)?, message, detail }),
        };
        let lines: Option<Vec<([u32; 3], String)>> = field!(self.head, "lines");
        let printed = lines.zip(field!(self.head, "dropped")).map(|(lines, dropped)| {
            let mut printed = Printed::default();
            printed.dropped = dropped;
            lines.into_iter().for_each(|(gid, text)| printed.push(gid, text));
            printed
        });
        Some(Reply { answer, printed })
    }
}
