//! Headless Chromium, for tests of pages and of WebGPU.

mod devtools;
mod server;

use std::path::{self, Path};

use serde_json::{Value, json};

use self::devtools::{Browser, TOOL};
use self::server::Server;
use crate::ToolError;
use crate::program::Program;

/// Opens pages in a browser that reaches nothing but their folder. WebGPU runs on its SwiftShader.
#[derive(Clone, Debug)]
pub struct Chromium {
    program: Program,
}

impl Chromium {
    /// Finds the program that `TWINLANE_CHROMIUM` names, else `chromium` on `PATH`.
    pub fn find() -> Result<Self, ToolError> {
        if !cfg!(unix) {
            return Err(ToolError::missing(TOOL, "it is driven through a Unix shell"));
        }
        Ok(Self { program: Program::find(TOOL, "TWINLANE_CHROMIUM", "chromium")? })
    }

    /// Starts a browser, serves the file's folder to it on localhost, and waits until the file has loaded.
    pub fn open(&self, file: &Path) -> Result<Page, ToolError> {
        let failed = |error| ToolError::failed(TOOL, format!("cannot serve {}: {error}", file.display()));
        let file = path::absolute(file).and_then(|file| file.metadata().map(|_| file)).map_err(failed)?;
        let server = Server::start(&file).map_err(failed)?;
        let mut browser = Browser::start(self.program.path())?;
        browser.load(&server.address())?;
        let mut page = Page { browser, _server: server };
        page.settle()?;
        Ok(page)
    }
}

/// A loaded page, with a browser of its own that ends when this is dropped.
///
/// A call is refused if the page has thrown an exception or logged an error since the last one. A
/// resource that fails to load is such an error.
#[derive(Debug)]
pub struct Page {
    browser: Browser,
    _server: Server,
}

impl Page {
    /// Runs JavaScript, and gives its last expression's value as JSON. A promise is awaited first.
    pub fn evaluate(&mut self, script: &str) -> Result<Value, ToolError> {
        let request = json!({ "expression": script, "awaitPromise": true, "returnByValue": true });
        let mut answer = self.browser.call("Runtime.evaluate", request)?;
        let thrown = answer.get("exceptionDetails").map(devtools::exception_text);
        let errors: Vec<String> = self.browser.take_errors().into_iter().chain(thrown).collect();
        if !errors.is_empty() {
            return Err(ToolError::refused(TOOL, &errors.join("\n")));
        }
        Ok(answer["result"]["value"].take())
    }

    /// Scrolls to the first element that a CSS selector matches, and clicks with the mouse on the middle
    /// of what shows of it. It is refused if there is no such element, or if it is hidden or covered.
    pub fn click(&mut self, selector: &str) -> Result<(), ToolError> {
        let place = self.evaluate(&format!("({})({})", include_str!("locate.js"), Value::from(selector)))?;
        for kind in ["mouseMoved", "mousePressed", "mouseReleased"] {
            let button = if kind == "mouseMoved" { "none" } else { "left" };
            let event =
                json!({ "type": kind, "x": place[0], "y": place[1], "button": button, "clickCount": 1 });
            self.browser.call("Input.dispatchMouseEvent", event)?;
        }
        self.settle()
    }

    /// Sets the size of the window, in CSS pixels. It starts at 1280 by 800.
    pub fn resize(&mut self, width: u32, height: u32) -> Result<(), ToolError> {
        self.browser.resize(width, height)?;
        self.settle()
    }

    /// A PNG of the window, after resizing it.
    pub fn screenshot(&mut self, width: u32, height: u32) -> Result<Vec<u8>, ToolError> {
        self.resize(width, height)?;
        let answer = self.browser.call("Page.captureScreenshot", json!({ "format": "png" }))?;
        let picture = answer["data"].as_str().and_then(devtools::from_base64);
        picture.ok_or_else(|| ToolError::failed(TOOL, "its screenshot is not Base64"))
    }

    /// The address of everything that the page has asked for, the page itself first.
    pub fn requests(&self) -> &[String] {
        self.browser.requests()
    }

    /// Lets a frame be drawn, and gathers the errors so far.
    fn settle(&mut self) -> Result<(), ToolError> {
        self.evaluate("new Promise((done) => requestAnimationFrame(() => setTimeout(done)))").map(drop)
    }
}
