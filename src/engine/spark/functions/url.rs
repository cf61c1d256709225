//! URLs, read as Java reads them: strictly by RFC 2396, and with nothing normalized.

use std::net::{Ipv4Addr, Ipv6Addr};

use datafusion::arrow::datatypes::DataType;
use percent_encoding::percent_decode_str;

use super::Function;
use super::Param::*;
use crate::engine::spark::cast::print::excerpt;
use crate::engine::spark::java_regex::JavaRegex;

pub const FUNCTIONS: &[Function] = &[
    Function::rows("url_encode", &[Text], Text, |row| {
        Ok(String::from_iter(url::form_urlencoded::byte_serialize(row.bytes(0)?)).into())
    }),
    Function::rows("url_decode try_url_decode", &[Text], Text, |row| {
        let text = row.text(0)?.replace('+', " ");
        if !has_whole_escapes(&text) {
            return Err(format!("'{}' has a % without two hex digits.", excerpt(&text)));
        }
        Ok(percent_decode_str(&text).decode_utf8_lossy().into_owned().into())
    }),
    Function::planned("parse_url try_parse_url", 2..=3, |call| {
        let call = call.taking(&[Text])?;
        let key = call.pattern(2, |key| JavaRegex::compile(&format!("(&|^){key}=([^&]*)")))?;
        Ok(call.kernel(DataType::Utf8).null_unless_ansi().rows(move |row| {
            let (text, part) = (row.text(0)?, row.text(1)?);
            let url =
                Url::parse(text).ok_or_else(|| format!("'{}' is not a URL.", excerpt(text)))?;
            if row.values().len() == 2 {
                return Ok(url.part(part).into());
            }
            let (key, query) = (key.of(row)?, url.query.filter(|_| part == "QUERY"));
            let found = query.and_then(|query| key.matches(query).next());
            Ok(found.map(|found| found?.group(2)).transpose()?.into())
        }))
    }),
];

#[derive(Default)]
struct Url<'a> {
    scheme: Option<&'a str>,
    authority: Option<&'a str>,
    path: Option<&'a str>,
    /// The path with the query.
    file: Option<&'a str>,
    query: Option<&'a str>,
    fragment: Option<&'a str>,
}

impl<'a> Url<'a> {
    fn parse(text: &'a str) -> Option<Self> {
        let (rest, fragment) = split_off(text, '#');
        let is_forbidden =
            |it: char| it.is_control() || it.is_whitespace() || "\"#<>\\^`{|}".contains(it);
        if !has_whole_escapes(text)
            || rest.contains(is_forbidden)
            || fragment.is_some_and(|fragment| fragment.contains(is_forbidden))
        {
            return None;
        }
        let (scheme, rest) = match rest.split_once(':') {
            Some((scheme, rest)) if !scheme.contains(['/', '?']) => {
                let is_name = scheme.starts_with(|it: char| it.is_ascii_alphabetic())
                    && is_made_of(scheme, "+-.");
                (is_name && !rest.is_empty()).then_some((Some(scheme), rest))?
            }
            _ => (None, rest),
        };
        if scheme.is_some() && !rest.starts_with('/') {
            return Some(Self { scheme, fragment, ..Self::default() });
        }
        let (authority, file) = match rest.strip_prefix("//") {
            Some("") if fragment.is_none() => return None,
            Some(rest) => rest.split_at_checked(rest.find(['/', '?']).unwrap_or(rest.len()))?,
            None => ("", rest),
        };
        let (path, query) = split_off(file, '?');
        if path.contains(['[', ']'])
            || (authority.contains(['[', ']']) && server(authority).is_none())
        {
            return None;
        }
        let authority = Some(authority).filter(|authority| !authority.is_empty());
        Some(Self { scheme, authority, path: Some(path), file: Some(file), query, fragment })
    }

    fn part(&self, name: &str) -> Option<&'a str> {
        match name {
            "PROTOCOL" => self.scheme,
            "AUTHORITY" => self.authority,
            "USERINFO" => server(self.authority?)?.0,
            "HOST" => Some(server(self.authority?)?.1),
            "PATH" => self.path,
            "FILE" => self.file,
            "QUERY" => self.query,
            "REF" => self.fragment,
            _ => None,
        }
    }
}

/// The user and the host, if the authority has the form `user@host:port`.
fn server(authority: &str) -> Option<(Option<&str>, &str)> {
    let (user, address) =
        authority.split_once('@').map_or((None, authority), |(user, rest)| (Some(user), rest));
    let (host, port) = match address.rsplit_once(':') {
        Some((host, port)) if !port.contains(']') => (host, port),
        _ => (address, ""),
    };
    let is_port = port.is_empty() || (is_made_of(port, "") && port.parse::<i32>().is_ok());
    (is_port && is_host(host)).then_some((user, host))
}

fn is_host(host: &str) -> bool {
    if let Some(address) = host.strip_prefix('[').and_then(|host| host.strip_suffix(']')) {
        return address.parse::<Ipv6Addr>().is_ok();
    }
    let name = host.strip_suffix('.').unwrap_or(host);
    let is_label = |it: &str| {
        !it.is_empty() && is_made_of(it, "-") && !it.starts_with('-') && !it.ends_with('-')
    };
    let last_is_word =
        name.rsplit_once('.').is_none_or(|(_, last)| last.starts_with(char::is_alphabetic));
    host.parse::<Ipv4Addr>().is_ok() || (name.split('.').all(is_label) && last_is_word)
}

fn is_made_of(text: &str, marks: &str) -> bool {
    text.chars().all(|it| it.is_ascii_alphanumeric() || marks.contains(it))
}

fn split_off(text: &str, mark: char) -> (&str, Option<&str>) {
    text.split_once(mark).map_or((text, None), |(head, tail)| (head, Some(tail)))
}

fn has_whole_escapes(text: &str) -> bool {
    let mut escapes = text.split('%').skip(1);
    escapes.all(|rest| rest.bytes().take(2).filter(u8::is_ascii_hexdigit).count() == 2)
}
