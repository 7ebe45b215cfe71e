//! The contents of a constant table.

use std::sync::Arc;

use crate::types::DataType;

/// The elements of a `const` array. Clones share them.
///
/// ```
/// use twinlane_ir::{DataType, Table};
///
/// let bytes: Vec<u8> = [2u32, 3, 5, 7].iter().flat_map(|prime| prime.to_le_bytes()).collect();
/// assert_eq!(Table::from_bytes(DataType::U32, &[4], &bytes), Table::of_u32(&[2, 3, 5, 7]));
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Table {
    pub(crate) element: DataType,
    pub(crate) shape: Arc<[u32]>,
    pub(crate) bytes: Arc<[u8]>,
}

/// Only the ends count, since the verifier looks a table up at each call of a function that has it.
impl std::hash::Hash for Table {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        let (bytes, end) = (&self.bytes, self.bytes.len().min(64));
        (self.element, &self.shape, &bytes[..end], &bytes[bytes.len() - end..]).hash(state);
    }
}

macro_rules! of_numbers {
    ($($name:ident $rust:ident $element:ident;)*) => {$(
        #[doc = concat!("A table of `", stringify!($rust), "`s, with one dimension.")]
        pub fn $name(values: &[$rust]) -> Self {
            let bytes: Vec<u8> = values.iter().flat_map(|value| value.to_le_bytes()).collect();
            Self::from_bytes(DataType::$element, &[values.len().try_into().unwrap_or(u32::MAX)], &bytes)
        }
    )*};
}

impl Table {
    /// A table with these dimensions, outermost first. The bytes are those of a buffer of such elements, and
    /// the verifier checks their number. A NaN loses its sign and payload, as a literal does.
    pub fn from_bytes(element: DataType, shape: &[u32], bytes: &[u8]) -> Self {
        let (lane, mut bytes) = (element.lane(), bytes.to_vec());
        let ty = lane.value_type();
        for bytes in bytes.chunks_exact_mut(lane.size_bytes()) {
            let bits = lane.load(bytes);
            let is_nan = ty.is_float() && ty.to_f64(bits).is_nan();
            lane.store(if is_nan { ty.round(f64::NAN) } else { bits }, bytes);
        }
        Self { element, shape: shape.into(), bytes: bytes.into() }
    }

    of_numbers! { of_u32 u32 U32; of_i32 i32 I32; of_f32 f32 F32; }

    /// The type of its elements.
    pub fn element(&self) -> DataType {
        self.element
    }

    /// Its dimensions, outermost first.
    pub fn shape(&self) -> &[u32] {
        &self.shape
    }

    /// Its elements, as a buffer would hold them.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// What each lane of each element loads as, in a row.
    #[doc(hidden)]
    pub fn lanes(&self) -> impl ExactSizeIterator<Item = u64> + Clone {
        let lane = self.element.lane();
        self.bytes.chunks_exact(lane.size_bytes()).map(move |bytes| lane.load(bytes))
    }
}
