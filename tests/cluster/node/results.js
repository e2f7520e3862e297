// results.js CHROMIUM: uses pages of results in one real browser. It reads a list of visits as JSON, and prints what it saw.
// A visit is { url, width, dark, picture, actions }, and an action is { filter }, { key } or { click }.
import { readFileSync } from 'node:fs';
import puppeteer from 'puppeteer-core';

function look() {
  const isOnScreen = element => {
    const { top, height } = element.getBoundingClientRect();
    return height > 0 && top >= -1 && top < innerHeight;
  };
  const luminance = colour => {
    const parts = colour.match(/[\d.]+/g).slice(0, 3).map(part => part / 255);
    const [red, green, blue] = parts.map(part => (part <= 0.04045 ? part / 12.92 : ((part + 0.055) / 1.055) ** 2.4));
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue + 0.05;
  };
  const contrast = element => {
    let behind = element;
    while (getComputedStyle(behind).backgroundColor === 'rgba(0, 0, 0, 0)') behind = behind.parentElement;
    const ratio = luminance(getComputedStyle(element).color) / luminance(getComputedStyle(behind).backgroundColor);
    return Math.max(ratio, 1 / ratio);
  };
  const all = selector => [...document.querySelectorAll(selector)];
  const hasWords = element => [...element.childNodes].some(node => node.nodeType === 3 && /\w/.test(node.data));
  return {
    text: document.body.innerText.slice(0, 50000),
    matches: document.getElementById('matches').textContent,
    onScreen: all('#counts > *, #index li, .finding h2').filter(isOnScreen).map(element => element.innerText),
    findings: all('.finding:not([hidden])').map(element => element.id),
    trials: all('.trial:not([hidden])').map(element => element.id),
    focus: document.activeElement.id || document.activeElement.tagName,
    detail: document.activeElement.closest('.timeline')?.querySelector('.detail').textContent,
    faultPixels: faultPixels(document.querySelector('canvas')),
    scrollsSideways: document.documentElement.scrollWidth > innerWidth,
    contrast: Math.min(...all('body *:not(script, style)').slice(0, 600).filter(hasWords).map(contrast)),
    images: all('img').length,
  };

  function faultPixels(canvas) {
    if (!canvas?.width) return 0;
    const wanted = parseInt(getComputedStyle(document.body).getPropertyValue('--injected').slice(1), 16);
    const pixels = canvas.getContext('2d').getImageData(0, 0, canvas.width, canvas.height).data;
    let count = 0;
    for (let at = 0; at < pixels.length; at += 4) count += (pixels[at] << 16 | pixels[at + 1] << 8 | pixels[at + 2]) === wanted;
    return count;
  }
}

async function act(page, { filter, key, click }) {
  if (filter !== undefined) {
    await page.$eval('#filter', (input, text) => {
      input.value = text;
      input.dispatchEvent(new Event('input'));
    }, filter);
  }
  if (key) await page.keyboard.press(key);
  if (click) await page.click(click);
  // A link is followed, and a fold is built, in a later task.
  await page.evaluate(() => new Promise(resolve => setTimeout(() => requestAnimationFrame(resolve))));
}

const args = ['--disable-gpu', '--disable-quic', '--disable-component-update', ...(process.getuid() ? [] : ['--no-sandbox'])];
const browser = await puppeteer.launch({ executablePath: process.argv[2], args, pipe: true, timeout: 0 });
try {
  const page = await browser.newPage(), trouble = [], seen = [];
  // The test that runs this has a time limit of its own.
  page.setDefaultTimeout(0);
  page.on('pageerror', error => trouble.push(error.message));
  page.on('dialog', dialog => trouble.push(dialog.message()) && dialog.dismiss());
  page.on('request', request => request.isNavigationRequest() || trouble.push(request.url()));
  for (const { url, width = 1200, dark = false, picture, actions = [] } of JSON.parse(readFileSync(0, 'utf8'))) {
    await page.goto('about:blank');
    await page.setViewport({ width, height: 700 });
    await page.emulateMediaFeatures([{ name: 'prefers-color-scheme', value: dark ? 'dark' : 'light' }]);
    await page.goto(url);
    const looks = [await page.evaluate(look)];
    for (const action of actions) {
      await act(page, action);
      looks.push(await page.evaluate(look));
    }
    if (picture) await page.screenshot({ path: picture, fullPage: true });
    seen.push(looks);
  }
  console.log(JSON.stringify({ trouble, seen }));
} finally {
  await browser.close();
}
