//! Values that fill a bit field.

/// A value that a field holds.
pub(super) trait Bits: Copy {
    fn from_bits(bits: u32) -> Option<Self>;
    fn to_bits(self) -> u32;
}

macro_rules! integers {
    ($($ty:ty),*) => {$(
        impl Bits for $ty {
            fn from_bits(bits: u32) -> Option<Self> {
                bits.try_into().ok()
            }

            fn to_bits(self) -> u32 {
                self.into()
            }
        }
    )*};
}

integers!(u8, u16, u32);

impl Bits for bool {
    fn from_bits(bits: u32) -> Option<Self> {
        Some(bits != 0)
    }

    fn to_bits(self) -> u32 {
        self.into()
    }
}
