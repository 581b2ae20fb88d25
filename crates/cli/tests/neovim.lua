-- Uses `shadelane lsp` from Neovim: SHADELANE=BINARY nvim --headless -u NONE -c 'luafile neovim.lua'

local folder = vim.fn.tempname()
vim.fn.mkdir(folder, "p")
vim.o.hidden, vim.o.swapfile = true, false

local client = vim.lsp.start_client({ cmd = { vim.env.SHADELANE, "lsp" }, root_dir = folder })

local function write(name, text)
  vim.fn.writefile(vim.split(text, "\n"), folder .. "/" .. name)
end

local function open(name)
  vim.cmd("edit " .. folder .. "/" .. name)
  vim.lsp.buf_attach_client(0, client)
  return vim.api.nvim_get_current_buf()
end

local function same(actual, expected)
  assert(vim.deep_equal(actual, expected), debug.traceback(vim.inspect(actual)))
end

-- Waits until a buffer's diagnostics start at these lines and byte columns.
local function has_diagnostics(buffer, places)
  local function found()
    return vim.tbl_map(function(own) return { own.lnum + 1, own.col + 1 } end, vim.diagnostic.get(buffer))
  end
  vim.wait(20000, function() return vim.deep_equal(found(), places) end, 10)
  same(found(), places)
end

-- Asks about the last character of the first match of `text` in the current buffer.
local function ask(method, text, more)
  vim.fn.cursor(1, 1)
  assert(vim.fn.search("\\V" .. text, "ce") > 0, text)
  local parameters = vim.tbl_extend("force", vim.lsp.util.make_position_params(), more or {})
  if method == "completion" then parameters.position.character = parameters.position.character + 1 end
  return vim.lsp.buf_request_sync(0, "textDocument/" .. method, parameters, 20000)[client].result
end

local function hover(text) return vim.split(ask("hover", text).contents.value, "\n")[2] end

local function place(location)
  return vim.fn.fnamemodify(location.uri, ":t") .. ":" .. location.range.start.line + 1
end

local function labels(text)
  return vim.tbl_map(function(item) return item.label end, ask("completion", text))
end

local function test()
  write("lib.glsl", [[
#define GAIN 2.0
struct Hit { float far; vec3 normal; };
float wave(float x) { return sin(x * scale); }
float wave(vec2 p) { return wave(p.x); }]])
  write("toy.glsl", [[
uniform float scale;
#include "lib.glsl"
void mainImage(out vec4 color, vec2 p) {
    Hit hit = Hit(wave(p), vec3(GAIN));
    for (int p = 0; p < 2; p++) hit.far += float(p);
    color = /* é😀 */ unknown;
    color.xy = mix(p, hit.normal.xz, iTime);
    hit.
}]])
  local toy = open("toy.glsl")
  has_diagnostics(toy, { { 6, 26 }, { 9, 1 } })
  same(hover("Hit(wave"), "float wave(vec2 p)")
  same(hover("0; p"), "int p")
  same(hover("mix(p"), "vec2 p")
  same(hover("= mix"), "vec2 mix(vec2, vec2, float)")
  same(hover("hit.normal"), "vec3 normal")
  same(hover("normal.xz"), "vec2 xz")
  same(hover("iTime"), "uniform float iTime")
  same(hover("GAIN"), "#define GAIN 2.0")
  same(place(ask("definition", "Hit(wave")), "lib.glsl:4")
  same(place(ask("definition", "hit.far")), "lib.glsl:2")
  local uses = ask("references", "float scale", { context = { includeDeclaration = true } })
  same(vim.tbl_map(place, uses), { "lib.glsl:3", "toy.glsl:1" })
  uses = ask("references", "vec2 p", { context = { includeDeclaration = false } })
  same(vim.tbl_map(place, uses), { "toy.glsl:4", "toy.glsl:7" })
  same(labels("    hit."), { "far", "normal" })
  for _, word in ipairs({ "hit", "wave", "smoothstep", "gl_FragCoord", "vec3", "GAIN" }) do
    assert(vim.tbl_contains(labels("xy = "), word), word)
  end
  assert(not vim.tbl_contains(labels("xy = "), "x"))
  same(vim.tbl_map(function(own) return own.name end, ask("documentSymbol", "scale")), { "scale", "mainImage" })
  vim.api.nvim_buf_set_lines(toy, 5, 8, true, { "color = vec4(wave(p));" })
  has_diagnostics(toy, {})

  -- An include is known through its includer, which sees it unsaved.
  local library = open("lib.glsl")
  same(place(ask("definition", "scale")), "toy.glsl:1")
  vim.api.nvim_buf_set_lines(library, 0, 1, true, { "" })
  has_diagnostics(toy, { { 4, 33 } })
  has_diagnostics(library, {})

  write("Effect.kt", 'val n = 1\nval GLOW = """\n  uniform half k;\n  half4 main(float2 p) { return k; }\n"""')
  has_diagnostics(open("Effect.kt"), { { 4, 33 } })
  same(hover("return k"), "uniform half k")
  same(ask("completion", "val n"), nil)

  write("project.toml", "common = 'common.glsl'\n[image]\nsource = 'image.glsl'")
  write("common.glsl", "const float LEVEL = 0.5;")
  write("image.glsl", "void mainImage(out vec4 c, vec2 p) { c = vec4(LEVEL); }")
  open("image.glsl")
  same(hover("LEVEL"), "const float LEVEL = 0.5")
end

local has_passed, why = pcall(test)
io.stdout:write(has_passed and "ok\n" or why .. "\n")
vim.cmd(has_passed and "qall!" or "cquit!")
