//! All that comes of a dispatch, and whether the printed lines of two agree.

use twinlane::ir::Program;
use twinlane::{Backend, DispatchConfig, Printed, PrintedLine};

use crate::fault::{Answer, Fault};
use crate::staging::Staging;

/// How many lines a failure shows.
const SHOWN_LINES: usize = 20;

#[derive(Clone)]
pub(crate) struct Reply {
    pub answer: Answer,
    /// `None` if the kernel prints, and the backend does not give its lines.
    pub printed: Option<Printed>,
}

impl Reply {
    /// If this kernel `prints`, no other may on the backend meanwhile.
    pub fn of(
        backend: &dyn Backend,
        program: &Program,
        inputs: &[Vec<u8>],
        config: &DispatchConfig,
        staging: Staging,
        prints: bool,
    ) -> Self {
        let answer = staging.dispatch(backend, program, inputs, config).map_err(Fault::from);
        Self { answer, printed: if prints { backend.take_printed().ok() } else { Some(Printed::default()) } }
    }

    /// How its lines differ from the reference's. Which are dropped is not fixed, so then only their number counts.
    pub fn wrong_lines(&self, reference: &Self) -> Option<String> {
        let (actual, expected) = self.printed.as_ref().zip(reference.printed.as_ref())?;
        let [got, due] = [actual, expected].map(|it| it.dropped.saturating_add(it.lines.len() as u64));
        let context = "the printed lines are not as on the reference";
        let pairs = actual.lines.iter().zip(&expected.lines).enumerate();
        let show = |PrintedLine { gid: [x, y, z], text, .. }: &PrintedLine| {
            format!("{text:?} from gid ({x}, {y}, {z})")
        };
        match pairs.filter(|_| expected.dropped == 0).find(|(_, (actual, expected))| actual != expected) {
            Some((at, (actual, expected))) => Some(format!(
                "{context}: line {} should be {}, and is {}",
                at + 1,
                show(expected),
                show(actual)
            )),
            None if got != due => Some(format!("{context}: there should be {due}, and there are {got}")),
            None => (expected.dropped == 0 && actual.dropped > 0)
                .then(|| format!("{context}: {} of {due} were dropped", actual.dropped)),
        }
    }

    /// Its first lines, to follow the message of a failure.
    pub fn excerpt(&self) -> String {
        let lines = self.printed.iter().flat_map(|it| &it.lines).take(SHOWN_LINES);
        lines.map(|line| format!("\nprinted: {:?}", line.text)).collect()
    }
}

impl From<Fault> for Reply {
    fn from(fault: Fault) -> Self {
        Self { answer: Err(fault), printed: None }
    }
}
