//! All that is served by HTTP: the page, maps, what the page needs to connect, and WebSocket.

use std::net::IpAddr;
use std::path::Path as FilePath;
use std::sync::Arc;

use axum::extract::{Path, Request, State};
use axum::http::header::{CACHE_CONTROL, CONTENT_SECURITY_POLICY, X_CONTENT_TYPE_OPTIONS};
use axum::http::{HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::{Extension, Json, Router};
use headwater_files::maps;
use serde::Serialize;
use tower::ServiceExt;
use tower_http::services::{ServeDir, ServeFile};
use tower_http::set_header::SetResponseHeaderLayer;

use crate::gateway::Gateway;
use crate::http::Ends;
use crate::probe::ServerState;
use crate::websocket;

/// No script but the page's own runs, whatever a name or a line of chat holds. WebTransport is
/// another origin than a plain HTTP page, so connections cannot be held to `'self'`.
const PAGE_POLICY: &str = "default-src 'self'; script-src 'self' 'wasm-unsafe-eval'; \
                           connect-src 'self' https: ws: wss:; base-uri 'none'";

pub fn router(gateway: &Arc<Gateway>, page_dir: &FilePath) -> Router {
    let header =
        |name, value| SetResponseHeaderLayer::overriding(name, HeaderValue::from_static(value));
    Router::new()
        .route("/gateway.json", get(describe))
        .route("/play/{secret}", get(websocket::upgrade))
        .route("/maps/{*name}", get(map))
        .fallback_service(ServeDir::new(page_dir).precompressed_gzip())
        .layer(header(CONTENT_SECURITY_POLICY, PAGE_POLICY))
        .layer(header(X_CONTENT_TYPE_OPTIONS, "nosniff"))
        // Browsers keep files, and ask whether they have changed.
        .layer(header(CACHE_CONTROL, "no-cache"))
        .with_state(Arc::clone(gateway))
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Description {
    path: String,
    certificate_hash: Option<[u8; 32]>,
    /// For WebTransport, a browser looks for `localhost` at only one of its addresses. This is the
    /// one at which the page has found us.
    loopback: Option<IpAddr>,
    server_answers: bool,
    obstacle: Option<&'static str>,
}

async fn describe(
    State(gateway): State<Arc<Gateway>>,
    Extension(ends): Extension<Ends>,
) -> Json<Description> {
    Json(Description {
        path: gateway.session_path.clone(),
        certificate_hash: gateway.certificate.hash(),
        loopback: Some(ends.local.ip().to_canonical()).filter(IpAddr::is_loopback),
        server_answers: **gateway.server_state.load() != ServerState::Silent,
        obstacle: gateway.obstacle(ends.client.ip()),
    })
}

/// `name` is a map's and not a file's, so that nothing else in the folder can be asked for.
async fn map(
    State(gateway): State<Arc<Gateway>>,
    Path(name): Path<String>,
    request: Request,
) -> Response {
    let (game_dir, joined_maps) = (gateway.game_dir.clone(), Arc::clone(&gateway.joined_maps));
    let find = move || maps::find(&game_dir?, &name).filter(|_| maps::stem(&name).is_none());
    match tokio::task::spawn_blocking(find).await {
        Ok(Some(file)) if maps::is_whole(&file) => {
            ServeFile::new(file).oneshot(request).await.into_response()
        }
        Ok(Some(file)) => joined_maps.get(file).await.ok_or(StatusCode::NOT_FOUND).into_response(),
        _ => StatusCode::NOT_FOUND.into_response(),
    }
}
