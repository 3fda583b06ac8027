//! Why a request gets no proof.

use std::fmt::Display;

use cubuild_groth16::{Error, ErrorKind};
use hyper::StatusCode;

pub struct Refusal {
    pub status: StatusCode,
    /// It quotes no value of a witness.
    pub cause: String,
}

impl Refusal {
    pub fn new(status: StatusCode, cause: impl Display) -> Self {
        Self { status, cause: cause.to_string() }
    }

    /// The same request may succeed later, or on another copy of the service.
    pub fn unavailable(cause: impl Display) -> Self {
        Self::new(StatusCode::SERVICE_UNAVAILABLE, cause)
    }

    pub fn internal(cause: impl Display) -> Self {
        Self::new(StatusCode::INTERNAL_SERVER_ERROR, cause)
    }
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        match error.kind() {
            ErrorKind::Input => Self::new(StatusCode::BAD_REQUEST, error),
            ErrorKind::Unsatisfied => Self::new(StatusCode::UNPROCESSABLE_ENTITY, error),
            ErrorKind::Gpu | ErrorKind::GpuMemory => Self::unavailable(error),
            _ => Self::internal(error),
        }
    }
}
