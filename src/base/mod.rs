//! What every layer may use: documents, text, files and the operating system.

pub mod file;
pub mod node;
pub mod os;
pub mod text;
pub mod yaml;
