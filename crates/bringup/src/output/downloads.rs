//! Progress bars for the programs that are fetched.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use bringup_tools::Reporter;
use indicatif::{HumanBytes, ProgressBar, ProgressStyle};

use super::Printer;

pub(crate) struct Downloads {
    printer: Printer,
    bars: Mutex<BTreeMap<String, ProgressBar>>,
}

impl Printer {
    pub(crate) fn downloads(&self) -> Downloads {
        Downloads { printer: self.clone(), bars: Mutex::default() }
    }
}

impl Downloads {
    fn bars(&self) -> MutexGuard<'_, BTreeMap<String, ProgressBar>> {
        self.bars.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Reporter for Downloads {
    fn on_download_start(&self, package: &str, total_bytes: u64) {
        self.printer.say(&format!("Fetching {package} ({}), only this once", HumanBytes(total_bytes)));
        let style = ProgressStyle::with_template("  {bar:40} {bytes}/{total_bytes}")
            .unwrap_or_else(|_| ProgressStyle::default_bar());
        self.bars().insert(package.to_owned(), self.printer.bars.add(ProgressBar::new(total_bytes).with_style(style)));
    }

    fn on_download_progress(&self, package: &str, bytes: u64) {
        self.bars().get(package).inspect(|bar| bar.set_position(bytes));
    }

    fn on_download_end(&self, package: &str) {
        self.bars().remove(package).inspect(ProgressBar::finish_and_clear);
    }
}
