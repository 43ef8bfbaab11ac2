//! How figures are written. NaN stands for one that was not measured.

fn written(value: f64, unit: &str) -> String {
    let decimals = match value {
        _ if !value.is_finite() => return "-".into(),
        ..10.0 => 2,
        ..100.0 => 1,
        _ => 0,
    };
    format!("{value:.decimals$}{unit}")
}

fn in_time_unit(nanoseconds: f64) -> (f64, &'static str) {
    match nanoseconds {
        1e9.. => (nanoseconds / 1e9, " s"),
        1e6.. => (nanoseconds / 1e6, " ms"),
        1e3.. => (nanoseconds / 1e3, " µs"),
        _ => (nanoseconds, " ns"),
    }
}

/// A measured time, to three digits.
pub fn time(nanoseconds: f64) -> String {
    let (value, unit) = in_time_unit(nanoseconds);
    written(value, unit)
}

/// A chosen time, with no trailing zeros.
pub fn setting(nanoseconds: u64) -> String {
    let (value, unit) = in_time_unit(nanoseconds as f64);
    format!("{value}{unit}")
}

pub fn ratio(value: f64) -> String {
    written(value, "×")
}

pub fn percent(value: f64) -> String {
    written(value, "%")
}

pub fn number(value: f64) -> String {
    if value.fract() == 0.0 {
        value.to_string()
    } else {
        written(value, "")
    }
}

/// How many fit in a second, at this many nanoseconds each.
pub fn rate(nanoseconds: f64) -> String {
    match 1e9 / nanoseconds {
        rate @ 1e6.. => written(rate / 1e6, " M/s"),
        rate => written(rate / 1e3, " k/s"),
    }
}

pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
