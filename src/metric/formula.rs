//! Parses perf's expression language.

use std::iter::Peekable;
use std::ops::Range;
use std::vec;

use super::operator::Operator;
use super::token::{IsName, Mistake, Token, plain_name, tokens};
use crate::limits;
use crate::text::excerpt;

/// A parsed formula. A node refers to earlier ones by position, and the last is the whole, so
/// nothing that goes through it needs to recurse.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Formula(pub Vec<Node>);

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Node {
    Number(f64),
    /// An event, a metric or `duration_time`.
    Name(String),
    /// `#name`
    Constant(String),
    Question(Question, String),
    Binary(Operator, usize, usize),
    /// `then if condition else otherwise`
    Choice {
        condition: usize,
        then: usize,
        otherwise: usize,
    },
}

/// The functions that ask about a name, and not about a value.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Question {
    /// `source_count`: on how many PMU instances the event is counted.
    Instances,
    /// `aggr_nr`: how many counters its value is added up from. An instance has one on each of its CPUs.
    Counters,
    /// `has_event`
    HasEvent,
    /// `strcmp_cpuid_str`: whether the CPU's id matches.
    IsCpu,
}

impl Formula {
    /// The error says what is wrong, and at which column.
    pub fn parse(text: &str, is_name: Option<IsName<'_>>) -> Result<Self, Mistake> {
        if text.len() > limits::FORMULA_BYTES {
            let problem = format!("it is longer than the limit of {} bytes", limits::FORMULA_BYTES);
            return Err(Mistake { problem, span: 0..text.len() });
        }
        let mut parser = Parser {
            tokens: tokens(text, is_name)?.into_iter().peekable(),
            end: text.len(),
            nodes: Vec::with_capacity(text.len() / 8),
            depth: 0,
        };
        parser.choice()?;
        match parser.tokens.peek() {
            Some(_) => Err(parser.expected("an operator")),
            None => Ok(Self(parser.nodes)),
        }
    }
}

struct Parser<'a> {
    tokens: Peekable<vec::IntoIter<(Range<usize>, Token<'a>)>>,
    /// The length of the text.
    end: usize,
    nodes: Vec<Node>,
    depth: usize,
}

/// The position of the node that was parsed.
type Parsed = Result<usize, Mistake>;

impl Parser<'_> {
    fn choice(&mut self) -> Parsed {
        let then = self.operators_above(0)?;
        if !self.take(&Token::Word("if")) {
            return Ok(then);
        }
        let condition = self.operators_above(0)?;
        self.require(&Token::Word("else"), "`else`")?;
        let otherwise = self.nested(Self::choice)?;
        self.add(Node::Choice { condition, then, otherwise })
    }

    /// Operands joined by the operators that bind more tightly than `floor`, from the left.
    fn operators_above(&mut self, floor: u8) -> Parsed {
        let mut left = self.operand()?;
        while let Some((_, Token::Sign(sign))) = self.tokens.peek()
            && let Some((operator, tightness)) = Operator::of_sign(*sign).filter(|(_, tightness)| *tightness > floor)
        {
            self.tokens.next();
            let right = self.operators_above(tightness)?;
            left = self.add(Node::Binary(operator, left, right))?;
        }
        Ok(left)
    }

    fn operand(&mut self) -> Parsed {
        let starts_one = |(_, token): &(Range<usize>, Token<'_>)| match token {
            Token::Sign(sign) => matches!(sign, '(' | '-'),
            other => !matches!(other, Token::Word("if" | "else") | Token::Constant("")),
        };
        let Some((span, token)) = self.tokens.next_if(starts_one) else {
            return Err(self.expected("a number, a name or `(`"));
        };
        match token {
            Token::Number(value) => self.add(Node::Number(value)),
            Token::Constant(name) => self.add(Node::Constant(name.to_ascii_lowercase())),
            Token::Word("NaN") => self.add(Node::Number(f64::NAN)),
            Token::Word(function) if self.take(&Token::Sign('(')) => self.call(function, span),
            Token::Word(name) => self.add(Node::Name(plain_name(name))),
            Token::Sign('-') => {
                let (zero, value) = (self.add(Node::Number(0.0))?, self.nested(Self::operand)?);
                self.add(Node::Binary(Operator::Subtract, zero, value))
            }
            Token::Sign(_) => self.choice_before(')'),
        }
    }

    /// The rest of a call, after its `(`.
    fn call(&mut self, function: &str, span: Range<usize>) -> Parsed {
        match function {
            "min" => self.two_arguments(Operator::Min),
            "max" => self.two_arguments(Operator::Max),
            "d_ratio" => self.two_arguments(Operator::Ratio),
            "source_count" => self.name_argument(Question::Instances),
            "aggr_nr" => self.name_argument(Question::Counters),
            "has_event" => self.name_argument(Question::HasEvent),
            "strcmp_cpuid_str" => self.name_argument(Question::IsCpu),
            _ => Err(Mistake { problem: format!("there is no function `{}`", excerpt(function)), span }),
        }
    }

    fn two_arguments(&mut self, operator: Operator) -> Parsed {
        let (left, right) = (self.choice_before(',')?, self.choice_before(')')?);
        self.add(Node::Binary(operator, left, right))
    }

    fn name_argument(&mut self, question: Question) -> Parsed {
        let Some((_, Token::Word(name))) = self.tokens.next_if(|(_, token)| matches!(token, Token::Word(_))) else {
            return Err(self.expected("a name"));
        };
        self.require(&Token::Sign(')'), "`)`")?;
        self.add(Node::Question(question, plain_name(name)))
    }

    fn choice_before(&mut self, sign: char) -> Parsed {
        let inner = self.nested(Self::choice)?;
        self.require(&Token::Sign(sign), if sign == ',' { "`,`" } else { "`)`" })?;
        Ok(inner)
    }

    fn nested(&mut self, parse: fn(&mut Self) -> Parsed) -> Parsed {
        if self.depth == limits::FORMULA_DEPTH {
            let problem = format!("it is nested deeper than the limit of {} levels", limits::FORMULA_DEPTH);
            return Err(Mistake { problem, span: 0..self.end });
        }
        self.depth += 1;
        let parsed = parse(self);
        self.depth -= 1;
        parsed
    }

    fn add(&mut self, node: Node) -> Parsed {
        self.nodes.push(node);
        Ok(self.nodes.len() - 1)
    }

    fn take(&mut self, wanted: &Token<'_>) -> bool {
        self.tokens.next_if(|(_, token)| token == wanted).is_some()
    }

    fn require(&mut self, wanted: &Token<'_>, in_words: &str) -> Result<(), Mistake> {
        if self.take(wanted) { Ok(()) } else { Err(self.expected(in_words)) }
    }

    fn expected(&mut self, what: &str) -> Mistake {
        match self.tokens.peek() {
            Some((span, _)) => {
                Mistake { problem: format!("{what} is missing at column {}", span.start + 1), span: span.clone() }
            }
            None => Mistake { problem: format!("{what} is missing at its end"), span: self.end..self.end },
        }
    }
}
