//! Who may reach the service, and what keeps witnesses off the disk.

use std::net::{Ipv4Addr, SocketAddr, ToSocketAddrs};

use anyhow::{Context, Result, ensure};
use cubuild_groth16::Error;
use hyper::header::HeaderValue;
use subtle::ConstantTimeEq;

/// The bearer token that clients must send.
pub struct Token(String);

impl Token {
    pub fn from_environment() -> Result<Option<Self>> {
        let Some(value) = std::env::var_os("GROTH16_TOKEN") else { return Ok(None) };
        let token = value.to_string_lossy().trim().to_owned();
        // An empty value is usually a secret that failed to load, so it does not mean "no token".
        ensure!(
            !token.is_empty() && token.bytes().all(|byte| byte.is_ascii_graphic()),
            "GROTH16_TOKEN must be printable ASCII, without spaces, and not empty"
        );
        Ok(Some(Self(token)))
    }

    pub fn accepts(&self, authorization: Option<&HeaderValue>) -> bool {
        let given = authorization.and_then(|value| value.to_str().ok()?.split_once(' '));
        given.is_some_and(|(scheme, token)| {
            scheme.eq_ignore_ascii_case("bearer")
                && token.trim().as_bytes().ct_eq(self.0.as_bytes()).into()
        })
    }
}

/// Where `--listen` says to listen, if that is allowed.
pub fn address(text: &str, token: Option<&Token>) -> Result<SocketAddr> {
    let text = text.trim().trim_start_matches("http://").trim_end_matches('/');
    let address = match text.trim_start_matches(':').parse::<u16>() {
        Ok(port) => (Ipv4Addr::LOCALHOST, port).into(),
        // `localhost` has two addresses, and more clients try the IPv4 one.
        Err(_) => text
            .to_socket_addrs()
            .and_then(|found| {
                found.min_by_key(SocketAddr::is_ipv6).ok_or(std::io::ErrorKind::NotFound.into())
            })
            .with_context(|| format!("`--listen {text}` is not a HOST:PORT"))?,
    };
    if token.is_none() && !address.ip().to_canonical().is_loopback() {
        return Err(Error::input(format_args!(
            "`{address}` is open to other machines, and there is no token"
        ))
        .hint("set GROTH16_TOKEN to a secret, which clients send as `Authorization: Bearer SECRET`")
        .hint(format_args!("or pass `--listen 127.0.0.1:{}`", address.port()))
        .into());
    }
    Ok(address)
}

/// A core dump would hold witnesses.
pub fn forbid_core_dumps() -> Result<()> {
    #[cfg(unix)]
    // SAFETY: the call only reads the limit that it is given.
    if unsafe { libc::setrlimit(libc::RLIMIT_CORE, &libc::rlimit { rlim_cur: 0, rlim_max: 0 }) }
        != 0
    {
        return Err(std::io::Error::last_os_error()).context("cannot turn off core dumps");
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::{Token, address};

    #[test]
    fn only_loopback_is_allowed_without_a_token() {
        for text in ["80", ":80", "127.0.0.1:80", " http://localhost:80/"] {
            assert_eq!(address(text, None).unwrap().to_string(), "127.0.0.1:80");
        }
        for text in ["[::1]:80", "[::ffff:127.0.0.1]:80"] {
            assert_eq!(address(text, None).unwrap().to_string(), text);
        }
        for text in ["0.0.0.0:80", "[::]:80", "192.0.2.1:80"] {
            assert!(address(text, None).unwrap_err().to_string().contains("GROTH16_TOKEN"));
            assert_eq!(address(text, Some(&Token("t".into()))).unwrap().to_string(), text);
        }
        for text in ["", "127.0.0.1", "65536"] {
            assert!(address(text, None).unwrap_err().to_string().contains("HOST:PORT"));
        }
    }
}
