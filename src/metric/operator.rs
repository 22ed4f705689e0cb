//! The arithmetic of formulas.

/// What joins two values. As in C, zero is false and all else is true.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Operator {
    Or,
    Xor,
    And,
    Less,
    Greater,
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    Min,
    Max,
    /// `d_ratio`: a division that gives 0 where the divisor is 0.
    Ratio,
}

impl Operator {
    /// The operator that a sign stands for, and how tightly it binds.
    pub(super) fn of_sign(sign: char) -> Option<(Self, u8)> {
        Some(match sign {
            '|' => (Self::Or, 1),
            '^' => (Self::Xor, 2),
            '&' => (Self::And, 3),
            '<' => (Self::Less, 4),
            '>' => (Self::Greater, 4),
            '+' => (Self::Add, 5),
            '-' => (Self::Subtract, 5),
            '*' => (Self::Multiply, 6),
            '/' => (Self::Divide, 6),
            '%' => (Self::Remainder, 6),
            _ => return None,
        })
    }

    /// `None` if the divisor is zero.
    pub(super) fn apply(self, left: f64, right: f64) -> Option<f64> {
        // `min` and the comparisons would otherwise turn a `NaN` into a number.
        if left.is_nan() || right.is_nan() {
            return Some(f64::NAN);
        }
        Some(match self {
            Self::Or => f64::from(left != 0.0 || right != 0.0),
            Self::Xor => f64::from((left != 0.0) != (right != 0.0)),
            Self::And => f64::from(left != 0.0 && right != 0.0),
            Self::Less => f64::from(left < right),
            Self::Greater => f64::from(left > right),
            Self::Add => left + right,
            Self::Subtract => left - right,
            Self::Multiply => left * right,
            Self::Ratio if right == 0.0 => 0.0,
            Self::Divide if right == 0.0 => return None,
            Self::Divide | Self::Ratio => left / right,
            Self::Remainder if right.trunc() == 0.0 => return None,
            Self::Remainder => left.trunc() % right.trunc(),
            Self::Min => left.min(right),
            Self::Max => left.max(right),
        })
    }

    /// The result, if one side settles it whatever the other is.
    pub(super) fn settled_by(self, side: f64) -> Option<f64> {
        match self {
            Self::And if side == 0.0 => Some(0.0),
            Self::Or if side != 0.0 && !side.is_nan() => Some(1.0),
            _ => None,
        }
    }
}
