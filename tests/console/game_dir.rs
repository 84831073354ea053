//! A scratch game directory.

use std::fs;
use std::path::Path;

use tempfile::TempDir;

pub struct Install(TempDir);

impl Install {
    pub fn with(files: &[(&str, &str)]) -> Self {
        let install = Self(TempDir::new().unwrap());
        files.iter().for_each(|(name, text)| install.save(name, text));
        install
    }

    pub fn save(&self, name: &str, bytes: impl AsRef<[u8]>) {
        let path = self.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    pub fn as_str(&self) -> &str {
        self.path().to_str().unwrap()
    }
}
