//! The language, from a formula's text to its value.

use proptest::prelude::*;

use super::*;
use crate::limits;

/// Some metrics, on a CPU with SMT and two packages. Each event counts as many as its name has letters.
struct Bench(Vec<Definition>);

impl<'a> Surroundings<'a> for &'a Bench {
    fn metric(&self, name: &str, _: &Definition) -> Option<&'a Definition> {
        self.0.iter().find(|metric| metric.name == name)
    }

    fn constant(&self, name: &str) -> Option<Constant> {
        match name {
            "smt_on" => Some(Constant::Other(Some(1.0))),
            "num_packages" => Some(Constant::Size(Some(2.0))),
            "slots" => Some(Constant::Other(None)),
            _ => None,
        }
    }

    fn has_event(&mut self, name: &str) -> bool {
        name.starts_with("here")
    }

    fn is_cpu(&self, pattern: &str) -> bool {
        pattern == "0x410fd490"
    }
}

/// Compiles the first of the metrics.
fn compiled<T: AsRef<str>>(metrics: &[(T, T)]) -> Result<Program, String> {
    let define = |(name, formula): &(T, T)| Definition {
        name: name.as_ref().into(),
        formula: formula.as_ref().into(),
        ..Definition::default()
    };
    let bench = Bench(metrics.iter().map(define).collect());
    compile(&bench.0[0], &bench.0[0].formula, &mut &bench)
}

fn program(formula: &str) -> Program {
    compiled(&[("tested", formula)]).unwrap()
}

fn run(program: &Program) -> Result<f64, Gap> {
    program.evaluate(
        program.steps.len() - 1,
        &mut Vec::new(),
        |_| super::Input::Missing,
        |step| match program.steps[step] {
            Step::Event(event) if program.events[event] != "starved" => Some(Ok(program.events[event].len() as f64)),
            Step::Instances(_) => Some(Ok(8.0)),
            Step::Counters(_) => Some(Ok(16.0)),
            Step::Duration => Some(Ok(0.5)),
            _ => None,
        },
    )
}

#[test]
fn operators_bind_as_in_perf() {
    for (formula, value) in [
        ("1 + 2 * 3", 7.0),
        ("8 - 3 - 2", 3.0),
        ("24 / 4 / 2", 3.0),
        ("-2 * -3 - -1", 7.0),
        ("7.9 % 4", 3.0),
        ("1 + 1 > 1", 1.0),
        ("3 > 2 & 1 > 2", 0.0),
        ("1 | 1 & 0", 1.0),
        ("1 | 1 ^ 1", 1.0),
        ("2 ^ 1", 0.0),
        ("1 + 1 if 0 else 2 + 2", 4.0),
        ("1 if 0 else 2 if 0 else 3", 3.0),
        ("min(4, 2 if 1 else 9) + max(abc, 1)", 5.0),
        ("1e3 + .5 + 2. + 25e-2 + 1E+1", 1012.75),
        ("d_ratio(abc, abc - 3) + d_ratio(abc, 2)", 1.5),
        ("source_count(abc) * #num_packages / duration_time", 32.0),
        ("aggr_nr(abc) / source_count(abc@x=1,y@)", 2.0),
        ("#SMT_on + has_event(here) + has_event(gone)", 2.0),
        ("strcmp_cpuid_str(0x410fd493) | strcmp_cpuid_str(0x410fd490) ^ 1", 0.0),
    ] {
        assert_eq!(run(&program(formula)), Ok(value), "{formula}");
    }
}

#[test]
fn names_lose_their_backslashes_and_get_their_slashes() {
    let formula = r"cpu@A.B\,cmask\=1@k / topdown\-fe\-bound - 4k_hits+msr@tsc\,cpu=cpu_core@*a-b + X:u";
    let events = ["cpu/A.B,cmask=1/k", "topdown-fe-bound", "4k_hits", "msr/tsc,cpu=cpu_core/", "a", "b", "X:u"];
    assert_eq!(program(formula).events, events);
}

#[test]
fn only_the_events_of_the_branches_that_can_be_taken_are_needed() {
    for (formula, events) in [
        ("a if #smt_on else b", &["a"][..]),
        ("gone / a if has_event(gone) else b", &["b"]),
        ("a if c > 1 else b", &["a", "c", "b"]),
        ("a if #slots else b", &["a", "b"]),
        ("(a > 1 & #smt_on < 1) + b", &["b"]),
        ("a if 1 else #nonsense", &["a"]),
        ("a + a * a", &["a"]),
    ] {
        assert_eq!(program(formula).events, events, "{formula}");
    }
    assert_eq!(program("a / #slots").unknown_constants, ["slots"]);
    assert!(
        program("a / (2 * #num_packages)").uses_machine_size
            && !program("a if #num_packages > 1 else b").uses_machine_size
    );
}

#[test]
fn no_value_is_given_for_a_zero_divisor_or_an_event_that_never_ran() {
    for (formula, gap) in [
        ("a / (b - 1)", Gap::ZeroDivisor),
        ("a % 0.5", Gap::ZeroDivisor),
        ("max(a / (b - 1), 0)", Gap::ZeroDivisor),
        ("min(starved, 1)", Gap::Event(0)),
        ("1 if starved > 0 else 2", Gap::Event(0)),
        ("d_ratio(starved, b - 1)", Gap::Event(0)),
        ("max(NaN, a)", Gap::NotANumber),
        ("1e308 * ab", Gap::NotANumber),
    ] {
        assert_eq!(run(&program(formula)), Err(gap), "{formula}");
    }
    assert_eq!(run(&program("starved if a > 1 else 7")), Ok(7.0));
    assert_eq!(run(&program("a > 1 & starved > 1")), Ok(0.0));
}

#[test]
fn a_fault_is_named_with_its_place() {
    for (formula, problem) in [
        ("", "a number, a name or `(` is missing at its end"),
        ("a + * b", "a number, a name or `(` is missing at column 5"),
        ("a b", "an operator is missing at column 3"),
        ("(a", "`)` is missing at its end"),
        ("a if b", "`else` is missing"),
        ("min(a)", "`,` is missing at column 6"),
        ("has_event(1)", "a name is missing at column 11"),
        ("sqrt(a)", "there is no function `sqrt`"),
        ("a × b", "`×` makes no sense at column 3"),
        ("#cores", "`#cores`, and there is no such constant"),
    ] {
        let refusal = compiled(&[("tested", formula)]).unwrap_err();
        assert!(refusal.contains(problem), "{formula}: {refusal}");
    }
}

#[test]
fn a_cycle_is_named_link_by_link() {
    let refusal = compiled(&[("top", "a + 1"), ("a", "b * 2"), ("b", "x / a")]).unwrap_err();
    assert_eq!(refusal, "its formula goes round in a cycle: `a` uses `b` uses `a`");
    assert!(compiled(&[("own", "own + 1")]).unwrap_err().contains("`own` uses `own`"));
    assert_eq!(compiled(&[("here", "here * 64")]).unwrap().events, ["here"]);
}

#[test]
fn a_formula_may_reach_each_limit_and_not_pass_it() {
    let nested = |depth: usize| format!("{}a{}", "(".repeat(depth), ")".repeat(depth));
    let long = |bytes: usize| format!("{:1$}a", "", bytes - 1);
    let wide = |events: usize| (0..events).map(|number| format!("e{number}")).collect::<Vec<_>>().join("+");
    let negated = |depth: usize| format!("{}a", "-".repeat(depth));
    let kinds: [(&dyn Fn(usize) -> String, _); 4] = [
        (&nested, limits::FORMULA_DEPTH),
        (&negated, limits::FORMULA_DEPTH),
        (&long, limits::FORMULA_BYTES),
        (&wide, limits::METRIC_EVENTS),
    ];
    for (formula_of, limit) in kinds {
        assert!(compiled(&[("m", &*formula_of(limit))]).is_ok());
        assert!(compiled(&[("m", &*formula_of(limit + 1))]).unwrap_err().contains(&format!("limit of {limit} ")));
    }
    let half = format!("a{}", "+a".repeat(limits::METRIC_STEPS / 4));
    assert_eq!(run(&program(&half)), Ok((limits::METRIC_STEPS / 4 + 1) as f64));
    assert!(compiled(&[("m", "x + y"), ("x", &half), ("y", &half)]).unwrap_err().contains("terms"));
}

#[test]
fn a_metric_that_is_used_twice_is_taken_in_once() {
    let chain = |length: usize| -> Vec<_> {
        (0..length).map(|at| (format!("m{at}"), format!("m{0} + m{0}", at + 1))).collect()
    };
    let program = compiled(&chain(limits::METRIC_DEPTH)).unwrap();
    assert_eq!(run(&program), Ok(3.0 * 2_f64.powi(limits::METRIC_DEPTH as i32)));
    assert_eq!(program.steps.len(), limits::METRIC_DEPTH + 2);
    assert!(compiled(&chain(limits::METRIC_DEPTH + 1)).unwrap_err().contains("deeper than the limit"));
}

#[test]
fn a_unit_starts_with_its_scale() {
    for (text, scale, unit) in [
        ("100%", 100.0, Some("%")),
        ("1e3per_1k", 1e3, Some("per_1k")),
        ("4", 4.0, None),
        ("", 1.0, None),
        ("1events", 1.0, Some("events")),
    ] {
        assert_eq!(Definition { scale_unit: text.into(), ..Definition::default() }.scale_and_unit(), (scale, unit));
    }
}

/// A formula with no more brackets than it needs, how tightly its top operator binds, and its value.
fn formula_and_value() -> impl Strategy<Value = (String, u8, Option<f64>)> {
    let number = (0..5_u8).prop_map(|number| (number.to_string(), 9, Some(f64::from(number))));
    let event = (1..4_usize).prop_map(|letters| ("x".repeat(letters), 9, Some(letters as f64)));
    prop_oneof![number, event].prop_recursive(6, 48, 3, |inner| {
        let bracketed = |(text, tightness, _): &(String, u8, _), least| {
            if *tightness < least { format!("({text})") } else { text.clone() }
        };
        let signs = prop::sample::select(vec![('>', 1), ('+', 2), ('-', 2), ('*', 3), ('/', 3)]);
        let binary = (inner.clone(), signs, inner.clone()).prop_map(move |(left, (sign, tightness), right)| {
            let value = left.2.zip(right.2).and_then(|(a, b)| match sign {
                '>' => Some(f64::from(a > b)),
                '+' => Some(a + b),
                '-' => Some(a - b),
                '*' => Some(a * b),
                _ => (b != 0.0).then(|| a / b),
            });
            (format!("{}{sign}{}", bracketed(&left, tightness), bracketed(&right, tightness + 1)), tightness, value)
        });
        let choice = (inner.clone(), inner.clone(), inner).prop_map(move |(then, condition, otherwise)| {
            let value = condition.2.and_then(|condition| if condition == 0.0 { otherwise.2 } else { then.2 });
            (format!("{} if {} else {}", bracketed(&then, 1), bracketed(&condition, 1), otherwise.0), 0, value)
        });
        prop_oneof![3 => binary, 1 => choice]
    })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::with_cases(1000) })]

    #[test]
    fn a_formula_has_the_value_of_the_tree_that_it_spells((formula, _, value) in formula_and_value()) {
        prop_assert_eq!(run(&program(&formula)).ok(), value);
    }

    #[test]
    fn any_text_is_refused_or_gives_a_finite_number(text in r"(a|b| if | else |min\(|has_event\(|#smt_on|1e|[-+*/%<>&|^(),.0-9 \\@#é]){0,14}") {
        if let Ok(program) = compiled(&[("m", &*text)]) {
            prop_assert!(run(&program).ok().is_none_or(f64::is_finite));
            prop_assert_eq!(program.events_under(program.steps.len() - 1), (0..program.events.len()).collect::<Vec<_>>());
        }
    }
}
