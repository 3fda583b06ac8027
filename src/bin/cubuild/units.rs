//! Times and sizes as people read them.

/// Such as `0.4 s`, `12 s`, `3 min 05 s` and `1 h 20 min`.
pub fn time(milliseconds: u64) -> String {
    match milliseconds / 1000 {
        ..10 => format!("{:.1} s", milliseconds as f64 / 1e3),
        seconds @ ..60 => format!("{seconds} s"),
        seconds @ ..3600 => format!("{} min {:02} s", seconds / 60, seconds % 60),
        seconds => format!("{} h {:02} min", seconds / 3600, seconds / 60 % 60),
    }
}

/// Such as `310 MiB` and `2.4 GiB`.
pub fn size(bytes: u64) -> String {
    match bytes >> 20 {
        mib @ ..1024 => format!("{mib} MiB"),
        mib => format!("{:.1} GiB", mib as f64 / 1024.0),
    }
}

/// For JSON.
pub fn seconds(milliseconds: u64) -> f64 {
    milliseconds as f64 / 1e3
}
