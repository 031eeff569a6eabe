//! Reads the JSON that accygen writes, and panics on any other. A crate such as serde_json reads all of it.
use std::iter::Peekable;
use std::str::Chars;

pub enum Json {
    /// A number, true, false or null, as it was written.
    Word(String),
    Text(String),
    List(Vec<Json>),
    Object(Vec<(String, Json)>),
}

type Input<'a> = Peekable<Chars<'a>>;

pub fn parse(text: &str) -> Json {
    value(&mut text.chars().peekable())
}

/// Skips white space and separators, and then this character if it is next.
fn accept(input: &mut Input, wanted: char) -> bool {
    while input.next_if(|c| " \n,:".contains(*c)).is_some() {}
    input.next_if_eq(&wanted).is_some()
}

fn character(input: &mut Input) -> Option<char> {
    match input.next().expect("a string does not end") {
        '"' => None,
        '\\' => input.next().map(|escaped| match escaped {
            'n' => '\n',
            't' => '\t',
            '"' | '\\' => escaped,
            _ => panic!("unexpected escape \\{escaped}"),
        }),
        plain => Some(plain),
    }
}

fn value(input: &mut Input) -> Json {
    use std::iter::from_fn;
    if accept(input, '"') {
        Json::Text(from_fn(|| character(input)).collect())
    } else if accept(input, '[') {
        Json::List(from_fn(|| (!accept(input, ']')).then(|| value(input))).collect())
    } else if accept(input, '{') {
        Json::Object(from_fn(|| (!accept(input, '}')).then(|| (value(input).text().into(), value(input)))).collect())
    } else {
        let word: String = from_fn(|| input.next_if(char::is_ascii_alphanumeric)).collect();
        assert!(!word.is_empty(), "expected a value");
        Json::Word(word)
    }
}

impl Json {
    pub fn get(&self, key: &str) -> Option<&Json> {
        let Json::Object(members) = self else { return None };
        members.iter().find(|(name, _)| name == key).map(|(_, member)| member)
    }

    pub fn list(&self) -> &[Json] {
        let Json::List(elements) = self else { panic!("expected a list") };
        elements
    }

    pub fn text(&self) -> &str {
        let (Json::Text(text) | Json::Word(text)) = self else { panic!("expected a text") };
        text
    }

    pub fn number(&self) -> u64 {
        self.text().parse().expect("expected a number")
    }

    pub fn truth(&self) -> bool {
        self.text().parse().expect("expected true or false")
    }
}

impl std::ops::Index<&str> for Json {
    type Output = Json;

    fn index(&self, key: &str) -> &Json {
        self.get(key).unwrap_or_else(|| panic!("there is no key {key}"))
    }
}
