// Cut a Chinese query into pairs of characters, as in_chinese.py cuts the pages.

window.splitQuery = (query) =>
  (query.match(/[\u3400-\u9fff]+|(?:(?![\u3400-\u9fff])[\p{L}\p{N}_])+/gu) ?? []).flatMap((run) =>
    /^[\u3400-\u9fff]{2}/.test(run) ? [...run.slice(1)].map((next, i) => run[i] + next) : [run],
  );
