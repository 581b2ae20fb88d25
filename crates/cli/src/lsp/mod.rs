//! `shadelane lsp`: a language server on standard input and output.

mod answers;
mod places;
mod workspace;

use anyhow::Result;
use lsp_server::{Connection, ErrorCode, Message, Notification, Request, Response};
use lsp_types::notification::{self, Notification as _};
use lsp_types::request::{self, Request as _};
use lsp_types::{
    CompletionOptions, DidChangeTextDocumentParams, DidCloseTextDocumentParams,
    DidOpenTextDocumentParams, OneOf, ServerCapabilities, TextDocumentSyncKind,
    TextDocumentSyncOptions,
};
use serde_json::from_value;

use crate::source::SourceArguments;
use workspace::Workspace;

/// Serve an editor over the Language Server Protocol
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  shadelane lsp
  shadelane lsp -I shaders/lib --std 300es")]
pub struct Arguments {
    /// Talk over standard input and output, which is the only way
    #[arg(long, hide = true)]
    stdio: bool,

    #[command(flatten)]
    source: SourceArguments,
}

fn capabilities() -> ServerCapabilities {
    let sync = TextDocumentSyncOptions {
        open_close: Some(true),
        change: Some(TextDocumentSyncKind::FULL),
        save: Some(true.into()),
        ..Default::default()
    };
    ServerCapabilities {
        text_document_sync: Some(sync.into()),
        hover_provider: Some(true.into()),
        definition_provider: Some(OneOf::Left(true)),
        references_provider: Some(OneOf::Left(true)),
        document_symbol_provider: Some(OneOf::Left(true)),
        workspace_symbol_provider: Some(OneOf::Left(true)),
        completion_provider: Some(CompletionOptions {
            trigger_characters: Some(vec![".".to_owned()]),
            ..Default::default()
        }),
        ..Default::default()
    }
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let (connection, threads) = Connection::stdio();
    connection.initialize(serde_json::to_value(capabilities())?)?;
    let mut workspace = Workspace::new(&arguments.source);
    for message in &connection.receiver {
        match message {
            Message::Request(request) if connection.handle_shutdown(&request)? => break,
            Message::Request(request) => connection
                .sender
                .send(answer(&mut workspace, request).into())?,
            Message::Notification(notice) if notice.method == notification::Exit::METHOD => break,
            // A notice that makes no sense has nobody to be refused to.
            Message::Notification(notice) => _ = take_note(&mut workspace, notice),
            Message::Response(_) => {}
        }
        // While keys come faster than checks, only the last text is checked.
        if connection.receiver.is_empty() {
            for news in workspace.news() {
                connection.sender.send(
                    Notification::new(notification::PublishDiagnostics::METHOD.to_owned(), news)
                        .into(),
                )?;
            }
        }
    }
    drop(connection);
    Ok(threads.join()?)
}

fn take_note(workspace: &mut Workspace, notice: Notification) -> Result<()> {
    match notice.method.as_str() {
        notification::DidOpenTextDocument::METHOD => {
            let document = from_value::<DidOpenTextDocumentParams>(notice.params)?.text_document;
            workspace.open(document.uri, document.language_id, document.text);
        }
        notification::DidChangeTextDocument::METHOD => {
            let mut change: DidChangeTextDocumentParams = from_value(notice.params)?;
            if let Some(last) = change.content_changes.pop() {
                workspace.change(&change.text_document.uri, last.text);
            }
        }
        notification::DidCloseTextDocument::METHOD => {
            workspace.close(
                &from_value::<DidCloseTextDocumentParams>(notice.params)?
                    .text_document
                    .uri,
            );
        }
        notification::DidSaveTextDocument::METHOD | notification::DidChangeWatchedFiles::METHOD => {
            workspace.forget_all()
        }
        _ => {}
    }
    Ok(())
}

fn answer(workspace: &mut Workspace, request: Request) -> Response {
    fn with<R: request::Request>(
        request: Request,
        answer: impl FnOnce(R::Params) -> R::Result,
    ) -> Response {
        match from_value(request.params) {
            Ok(parameters) => Response::new_ok(request.id, answer(parameters)),
            Err(error) => Response::new_err(
                request.id,
                ErrorCode::InvalidParams as i32,
                error.to_string(),
            ),
        }
    }
    workspace.analyze();
    match request.method.as_str() {
        request::HoverRequest::METHOD => with::<request::HoverRequest>(request, |own| {
            workspace.hover(&own.text_document_position_params)
        }),
        request::GotoDefinition::METHOD => with::<request::GotoDefinition>(request, |own| {
            workspace
                .definition(&own.text_document_position_params)
                .map(Into::into)
        }),
        request::References::METHOD => with::<request::References>(request, |own| {
            workspace.references(&own.text_document_position, own.context.include_declaration)
        }),
        request::Completion::METHOD => with::<request::Completion>(request, |own| {
            workspace
                .completions(&own.text_document_position)
                .map(Into::into)
        }),
        request::DocumentSymbolRequest::METHOD => {
            with::<request::DocumentSymbolRequest>(request, |own| {
                Some(workspace.outline(&own.text_document.uri).into())
            })
        }
        request::WorkspaceSymbolRequest::METHOD => {
            with::<request::WorkspaceSymbolRequest>(request, |own| {
                Some(lsp_types::WorkspaceSymbolResponse::Flat(
                    workspace.search(&own.query),
                ))
            })
        }
        other => Response::new_err(
            request.id,
            ErrorCode::MethodNotFound as i32,
            format!("there is no method {other}"),
        ),
    }
}
