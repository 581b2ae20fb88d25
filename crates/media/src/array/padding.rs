//! Spreads an array of plain numbers over the gaps that a block's layout has.

use shadelane_ir::interface::{BlockKind, BufferBlock, Field};

/// Where each number of an array goes in a block, such as a `vec3[]` or a std140 `float[]`.
#[derive(Clone, Debug)]
pub struct Padding {
    /// The word of each scalar before the block's last array.
    head: Vec<u32>,
    /// The same for that array's first element.
    element: Vec<u32>,
    stride: u32,
    words: u64,
}

impl Padding {
    /// Whether any array could need it for this block.
    pub fn is_possible(block: &BufferBlock) -> bool {
        let (head, element) = parts(block);
        let end = block.last_array.map_or(block.len, |last| last.offset);
        let has_gaps = scalars(&head) < end.into()
            || (block.last_array).is_some_and(|last| scalars(&element) < last.stride.into());
        // A storage block lists only the first element of an array of structs.
        let is_listed =
            block.kind != BlockKind::Storage || !head.iter().any(|field| field.name.contains('['));
        has_gaps && is_listed && block.fields.iter().all(|field| field.bits == 32)
    }

    /// `None` if an array of this shape is the block's words as they are: the block has no gaps, or
    /// the array has room for them.
    pub fn of(block: &BufferBlock, shape: &[u64]) -> Option<Self> {
        let count = shape.iter().copied().fold(1, u64::saturating_mul);
        let (head, element) = parts(block);
        let rest = count.checked_sub(scalars(&head))?;
        let (words, stride) = match block.last_array {
            _ if !Self::is_possible(block) => return None,
            None if rest == 0 => (block.len.into(), 0),
            None => return None,
            Some(last) => {
                let (start, stride) = (u64::from(last.offset), u64::from(last.stride));
                let each = scalars(&element);
                let has_rows_of = |len| {
                    let rows = (1..shape.len()).map(|axis| shape[axis..].iter().copied());
                    rows.map(|sides| sides.fold(1, u64::saturating_mul))
                        .any(|row| row == len)
                };
                let words = (rest.checked_div(each)?.saturating_mul(stride)).saturating_add(start);
                let (len, is_fixed) = (u64::from(block.len), block.len > last.offset);
                let is_dense = match () {
                    () if !rest.is_multiple_of(each) || has_rows_of(stride) => false,
                    () if is_fixed && (words..words.saturating_add(4)).contains(&len) => true,
                    () if each == stride => false,
                    () if has_rows_of(each) && each > 1 => true,
                    () if is_fixed && count.saturating_add(stride) > len => false,
                    // Only std140 leaves this much room, and nobody means to fill it.
                    () if each <= 2 => true,
                    () => !count.saturating_sub(start).is_multiple_of(stride),
                };
                is_dense.then_some((words, last.stride))?
            }
        };
        let sorted = |fields: Vec<Field>| {
            let mut words: Vec<u32> = fields.iter().flat_map(Field::words).collect();
            words.sort_unstable();
            words
        };
        Some(Self {
            head: sorted(head),
            element: sorted(element),
            stride,
            words,
        })
    }

    /// How many words the array becomes.
    pub fn words(&self) -> u64 {
        self.words
    }

    /// The word of the array's number at this index, in C order.
    #[inline]
    pub fn word(&self, index: usize) -> usize {
        let Some(index) = index.checked_sub(self.head.len()) else {
            return self.head[index] as usize;
        };
        let each = self.element.len();
        index / each * self.stride as usize + self.element[index % each] as usize
    }

    /// The word of each of the array's numbers, in C order. It may go on past the last.
    pub fn places(&self) -> impl Iterator<Item = usize> {
        let elements = self.words as usize / self.stride.max(1) as usize;
        let repeated = (0..elements).flat_map(|index| {
            let start = index * self.stride as usize;
            self.element.iter().map(move |&word| start + word as usize)
        });
        self.head.iter().map(|&word| word as usize).chain(repeated)
    }
}

/// The fields before the block's last array, and those of that array's first element.
fn parts(block: &BufferBlock) -> (Vec<Field>, Vec<Field>) {
    let Some(last) = block.last_array else {
        return (block.fields.clone(), Vec::new());
    };
    let end = last.offset.saturating_add(last.stride);
    let fields = block.fields.iter().filter(|field| field.offset < end);
    let (head, mut element): (Vec<_>, Vec<_>) =
        (fields.cloned()).partition(|field| field.offset < last.offset);
    for field in &mut element {
        if field.array_stride == last.stride {
            field.array = None;
        }
    }
    (head, element)
}

fn scalars(fields: &[Field]) -> u64 {
    let counts = fields.iter().map(Field::scalar_count);
    counts.map(u64::from).sum()
}
