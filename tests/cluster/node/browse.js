// browse.js CHROMIUM PAGE FILTER [PICTURE]: uses a report in a real browser, and prints what it saw as JSON.
import puppeteer from 'puppeteer-core';

const [executablePath, file, filter, picture] = process.argv.slice(2);
const args = ['--disable-gpu', '--disable-quic', '--disable-component-update', ...(process.getuid() ? [] : ['--no-sandbox'])];
const browser = await puppeteer.launch({ executablePath, args, pipe: true, timeout: 0 });
try {
  const page = await browser.newPage(), trouble = [];
  // The test that runs this has a time limit of its own.
  page.setDefaultTimeout(0);
  page.on('pageerror', error => trouble.push(error.message));
  page.on('dialog', dialog => trouble.push(dialog.message()) && dialog.dismiss());
  page.on('request', request => request.url() === `file://${file}` || trouble.push(request.url()));
  await page.setViewport({ width: 1200, height: 700 });
  await page.goto(`file://${file}`);
  if (picture) await page.screenshot({ path: picture, fullPage: true });

  const look = () => page.evaluate(() => {
    const canvas = document.querySelector('canvas'), colours = new Set();
    const pixels = canvas?.getContext('2d').getImageData(0, 0, canvas.width, canvas.height).data ?? [];
    for (let at = 0; at < pixels.length; at += 4) colours.add(pixels[at] << 16 | pixels[at + 1] << 8 | pixels[at + 2]);
    const style = getComputedStyle(document.body);
    const painted = ['ok', 'injected', 'real', 'retry'].filter(name => colours.has(parseInt(style.getPropertyValue(`--${name}`).slice(1), 16)));
    const count = selector => document.querySelectorAll(selector).length;
    const links = [...document.links].map(link => link.href);
    return { links, text: document.body.innerText, elements: count('*'), images: count('img'), rows: count('tbody tr:not([hidden])'), painted };
  });
  const loaded = await look();
  await page.type('#filter', filter);
  const filtered = await look();
  await page.click('tbody tr:not([hidden])');
  console.log(JSON.stringify({ trouble, loaded, filtered, chosen: await look() }));
} finally {
  await browser.close();
}
