//! A set of numbers below 256, such as the rows of a table.

#[derive(Clone, Copy, Default)]
pub struct ByteSet([u64; 4]);

impl ByteSet {
    #[inline]
    pub fn contains(&self, number: u8) -> bool {
        self.0[usize::from(number / 64)] >> (number % 64) & 1 != 0
    }

    /// Returns whether it was in the set.
    #[inline]
    pub fn set(&mut self, number: u8, member: bool) -> bool {
        let was = self.contains(number);
        self.0[usize::from(number / 64)] ^= u64::from(was != member) << (number % 64);
        was
    }

    /// How many members are below `number`.
    #[inline]
    pub fn rank(&self, number: u8) -> usize {
        let below = |first: u8| !u64::MAX.unbounded_shl(number.saturating_sub(first).into());
        let words = self.0.into_iter().zip([0, 64, 128, 192]);
        words.map(|(word, first)| (word & below(first)).count_ones() as usize).sum()
    }

    #[inline]
    pub fn remove_all(&mut self, others: Self) {
        self.0.iter_mut().zip(others.0).for_each(|(word, other)| *word &= !other);
    }

    /// One more than each member.
    #[inline]
    pub fn moved_up(self) -> Self {
        let [a, b, c, d] = self.0;
        Self([a << 1, b << 1 | a >> 63, c << 1 | b >> 63, d << 1 | c >> 63])
    }

    /// In rising order.
    #[inline]
    pub fn iter(&self) -> impl Iterator<Item = u8> {
        self.0.into_iter().zip([0, 64, 128, 192]).flat_map(|(word, first)| {
            let lowest =
                std::iter::successors(Some(word), |word| Some(word & word.wrapping_sub(1)));
            lowest
                .take_while(|&word| word != 0)
                .map(move |word| first + word.trailing_zeros() as u8)
        })
    }
}
