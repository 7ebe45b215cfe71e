//! Serves a page and its folder on localhost, since modules and WebGPU need more than a `file:` address.

use std::io::{self, BufRead, BufReader, Write};
use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream};
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;
use std::{fs, thread};

/// Gives the page at `/`, and the files of its folder below that, until it is dropped.
#[derive(Debug)]
pub(super) struct Server {
    address: SocketAddr,
    /// The listener stops when this has gone.
    page: Option<Arc<PathBuf>>,
}

impl Server {
    pub fn start(page: &Path) -> io::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        let (address, page) = (listener.local_addr()?, Arc::new(page.to_owned()));
        let served = Arc::downgrade(&page);
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let Some(page) = served.upgrade().as_deref().cloned() else { return };
                // A browser opens connections that it may never use.
                thread::spawn(move || answer(stream, &page));
            }
        });
        Ok(Self { address, page: Some(page) })
    }

    pub fn address(&self) -> String {
        format!("http://{}/", self.address)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.page = None;
        // This wakes the listener.
        let _ = TcpStream::connect(self.address);
    }
}

fn answer(mut stream: TcpStream, page: &Path) -> io::Result<()> {
    let lines = BufReader::new(&stream).lines().map_while(Result::ok);
    let head: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
    let Some(target) = head.first().and_then(|line| line.split([' ', '?']).nth(1)) else { return Ok(()) };
    let name = Path::new(target.trim_start_matches('/'));
    let file = if target == "/" { page.to_owned() } else { page.with_file_name(name) };
    let is_inside = name.components().all(|part| matches!(part, Component::Normal(_)));
    let (status, body) = match is_inside.then(|| fs::read(&file)) {
        Some(Ok(body)) => ("200 OK", body),
        // The browser asks for this by itself, so its lack is no fault of the page.
        _ if target == "/favicon.ico" => ("204 No Content", Vec::new()),
        _ => ("404 Not Found", Vec::new()),
    };
    let kind = match file.extension().and_then(|extension| extension.to_str()) {
        Some("html") => "text/html",
        Some("js" | "mjs") => "text/javascript",
        Some("css") => "text/css",
        Some("json") => "application/json",
        _ => "application/octet-stream",
    };
    let length = body.len();
    let head = format!("Content-Type: {kind}\r\nContent-Length: {length}\r\nConnection: close");
    stream.write_all(format!("HTTP/1.1 {status}\r\n{head}\r\n\r\n").as_bytes())?;
    stream.write_all(&body)
}
