// Opens the terminal and the desktop, and types a command into each. With SHOTS set
// to a folder, it leaves a picture of each there.
import { chromium } from "playwright-core";

const { CHROMIUM, TERMINAL, DESKTOP, SHOTS } = process.env;
const browser = await chromium.launch({ executablePath: CHROMIUM, args: ["--disable-gpu", "--disable-quic", "--disable-component-update"] });
const context = await browser.newContext({ viewport: { width: 1280, height: 720 } });
context.setDefaultTimeout(120_000);

const terminal = await context.newPage();
await terminal.goto(TERMINAL);
const shows = (text) =>
  terminal.waitForFunction((text) => {
    const lines = window.term?.buffer.active;
    return lines && Array.from({ length: lines.length }, (_, i) => lines.getLine(i).translateToString()).join("\n").includes(text);
  }, text);
await shows("$ ");
await terminal.keyboard.type("echo sum=$((6*7)) | tee typed-in-terminal; sleep 600\n");
await shows("sum=42");
await terminal.keyboard.press("Control+C");
await terminal.keyboard.type("until [ -s typed-in-desktop ]; do sleep 0.1; done; echo desktop=$((2+3))\n");

const desktop = await context.newPage();
await desktop.goto(DESKTOP);
await desktop.waitForSelector("html.noVNC_connected", { state: "attached" });
// The xterm takes keys only some time after the screen is there.
let typed = false;
const done = shows("desktop=5").finally(() => (typed = true));
while (!typed) {
  await desktop.mouse.click(200, 200);
  await desktop.keyboard.type("\nhostname | tee typed-in-desktop\n", { delay: 20 });
  await Promise.race([done, desktop.waitForTimeout(2000)]);
}
await done;

for (const [name, page] of Object.entries(SHOTS ? { terminal, desktop } : {})) await page.screenshot({ path: `${SHOTS}/${name}.png` });
await browser.close();
