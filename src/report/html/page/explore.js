const [headline, command, trials] = data;
$('headline').textContent = headline;
$('command').textContent = command;

function show() {
  const wanted = filterTest();
  $('trials').replaceChildren();
  for (const [result, ...cells] of trials.filter(trial => wanted(() => trial.join(' ')))) {
    const row = add($('trials'), 'tr');
    add(row, 'td', result, { survived: 'good', 'not reached': 'faint' }[result] ?? 'bad');
    cells.forEach(cell => add(row, 'td', cell));
  }
}
$('filter').oninput = show;
show();
