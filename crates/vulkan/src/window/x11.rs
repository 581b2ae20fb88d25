//! Shows images in an X11 window.

use std::ffi::c_void;

use ash::vk;
use x11rb::connection::{Connection, RequestConnection};
use x11rb::errors::ReplyOrIdError;
use x11rb::protocol::xproto::{ConnectionExt, CreateGCAux, GcontextWrapper, ImageFormat};
use x11rb::xcb_ffi::XCBConnection;

use crate::abi::{self, Outcome};
use crate::image::Image;

const LOST: vk::Result = vk::Result::ERROR_SURFACE_LOST_KHR;
/// More than a request takes besides its pixels.
const REQUEST_HEADER: usize = 64;

pub struct Window {
    connection: XCBConnection,
    id: u32,
}

impl Window {
    pub fn new(connection: *mut c_void, id: u32) -> Outcome<Self> {
        let connection =
            abi::xcb_connection(connection).ok_or(vk::Result::ERROR_INITIALIZATION_FAILED)?;
        Ok(Self { connection, id })
    }

    /// Its size, and the bits of its pixels.
    pub fn geometry(&self) -> Outcome<(vk::Extent2D, u8)> {
        let reply = self
            .connection
            .get_geometry(self.id)
            .ok()
            .and_then(|cookie| cookie.reply().ok())
            .ok_or(LOST)?;
        Ok((
            vk::Extent2D {
                width: reply.width.into(),
                height: reply.height.into(),
            },
            reply.depth,
        ))
    }

    pub fn show(&self, image: &Image) -> Outcome {
        let ((extent, depth), [width, height, _]) = (self.geometry()?, image.level(0, 0).size);
        self.put(image, depth).map_err(|_| LOST)?;
        if extent == (vk::Extent2D { width, height }) {
            Ok(())
        } else {
            Err(vk::Result::SUBOPTIMAL_KHR)
        }
    }

    fn put(&self, image: &Image, depth: u8) -> Result<(), ReplyOrIdError> {
        let (connection, [width, height, _]) = (
            &self.connection,
            image.level(0, 0).size.map(|side| side as usize),
        );
        let context = GcontextWrapper::create_gc(
            connection,
            self.id,
            &CreateGCAux::new().graphics_exposures(0),
        )?;
        let rows =
            ((connection.maximum_request_bytes() - REQUEST_HEADER) / (4 * width)).clamp(1, 64);
        let mut pixels = Vec::new();
        for top in (0..height).step_by(rows) {
            let rows = rows.min(height - top);
            pixels.resize(4 * width * rows, 0);
            abi::read_bytes(image.words(), 4 * width * top, &mut pixels);
            let (format, size) = (ImageFormat::Z_PIXMAP, [width, rows].map(|side| side as u16));
            connection
                .put_image(
                    format,
                    self.id,
                    context.gcontext(),
                    size[0],
                    size[1],
                    0,
                    top as i16,
                    0,
                    depth,
                    &pixels,
                )?
                .ignore_error();
        }
        drop(context);
        Ok(connection.flush()?)
    }
}
