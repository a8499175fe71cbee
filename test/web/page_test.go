package web

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"

	"github.com/hivetail/hivetail/pkg/testenv"
)

const markup = `<img src=x onerror=alert(1)>`

func TestTheStatusPage(t *testing.T) {
	t.Parallel()
	b, w := newBrowser(t), newWorld(t)
	clickhouse := testenv.Proxy(t, w.db.Server.HTTPAddr)
	w.configure(fmt.Sprintf("clickhouse: {url: http://%s}", clickhouse.Addr()),
		map[string]string{"clicks": "dedup: {}, count: [word, account], id: {column: id}", "orders": "", "visits": ""})
	w.put("clicks", "dt=2023-06-06/a", "1|"+markup+"|9007199254740993", "2|"+markup+"|9007199254740993", "2|"+markup+"|9007199254740993",
		"3|\u202egnp.exe|7", "4|\u202egnp.exe|7")
	var rejected []string
	for i := range 25 {
		rejected = append(rejected, fmt.Sprintf("%d|<script>alert(%d)</script>|1", 1000+i, i))
	}
	w.put("clicks", "dt=2023-06-07/"+markup, rejected...)
	w.put("orders", "dt=2023-06-06/a", "1|a|1")
	w.put("orders", "dt="+markup+"/broken.gz", "this is not gzip")
	for day := range 23 {
		w.put("visits", fmt.Sprintf("dt=2023-06-%02d/a", day+1), "1|a|1")
	}
	service := w.start("run")
	noMarkup := func() {
		require.Zero(t, evaluate[int](b, `document.querySelectorAll('.frame img, .frame script').length`))
	}

	b.open(service.url + "/#clicks")
	b.await("#totals", "Rows read 30 Loaded 4 Duplicates 1 Rejected 25")
	b.await("#title .pill", "Caught up")
	require.Equal(t, "ingest dedup idgen sink", b.text("#stages h2"))
	b.await("#partitions", "dt=2023-06-06 loaded 5 4 1 0 0: ")
	b.await("#lag", "sink 0 s")

	// Row data waits for the token.
	b.await("#login", "Row data needs the API token")
	require.Empty(t, b.text("#top, #rejects"))
	b.do(chromedp.SendKeys("#token", "wrong\r"))
	b.await("#login", "That token was refused")
	b.photograph("locked")
	b.do(chromedp.SendKeys("#token", token+"\r"))
	b.await("#top", "word "+markup+` 3 \u202egnp.exe 2 account 9007199254740993 3 7 2`)
	b.await("#rejects li", "script>alert(24)<")
	require.Contains(t, b.text("#rejects li"), markup+", row 25")
	require.Empty(t, b.text("#login"))
	b.do(chromedp.Click(chromedp.CSS(`[data-action="older"]`)))
	b.await("#rejects li:last-child", "script>alert(0)<")
	noMarkup()
	b.photograph("healthy")

	b.do(chromedp.Click(chromedp.CSS(`nav a[href="#orders"]`)))
	b.await("#alerts", "dt="+markup+" has been held for ")
	require.Regexp(t, "broken.gz.* Remedy: correct the file", b.text("#alerts"))
	require.Equal(t, "Held", b.text("#title .pill"))
	require.Empty(t, b.text("#top, #rejects"), "those were another pipeline's")
	noMarkup()
	// A refresh leaves a selection alone, so that a remedy can be copied.
	selected := evaluate[string](b, `getSelection().selectAllChildren(document.querySelector('.alert p:last-child')); String(getSelection())`)
	w.put("orders", "dt=2023-06-06/b", "2|b|1")
	b.await("#totals", "Loaded 2")
	require.Equal(t, selected, evaluate[string](b, `{ const text = String(getSelection()); getSelection().empty(); text }`))
	b.photograph("held")

	b.do(chromedp.Click(chromedp.CSS(`nav a[href="#visits"]`)))
	b.await("#totals", "Loaded 23")
	b.await("#partitions", "20 of 23")
	b.do(chromedp.Click(chromedp.CSS(`[data-action="partitions"]`)))
	b.await("#partitions", "dt=2023-06-01")
	clickhouse.Refuse()
	w.put("visits", "dt=2023-06-24/a", "1|a|1")
	b.await("#alerts", "sink has been failing for ")
	require.Contains(t, b.text("#alerts"), clickhouse.Addr())
	require.Equal(t, "sink", b.text(".stage.bad h2"))
	b.await("#summary", "3 pipelines: 1 stalled, 1 held, 1 caught up")
	b.photograph("lagging")
	clickhouse.Resume()
	b.await("#title .pill", "Caught up")

	service.Stop()
	b.await("#connection", "Not updating")
}

func TestAPageOnAnotherOriginTakesNoIDs(t *testing.T) {
	t.Parallel()
	b, w := newBrowser(t), newWorld(t)
	w.Write("hivetail.yaml", fmt.Sprintf("listen: 127.0.0.1:0\nnats: {url: %q}", testenv.NATS(t).URL())) // no token
	idgen := w.start("idgen")
	const sequence = "/api/v1/sequences/cross-origin"
	require.Contains(t, idgen.call(http.MethodPut, sequence, `{"start":1}`), `200 {"next":1,`)
	take := fmt.Sprintf(`fetch(%q, {method: 'POST', mode: 'no-cors', body: '{"count":5}'}).then(() => true, () => true)`, idgen.url+sequence+"/ranges")

	elsewhere := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprint(w, "<!doctype html>") }))
	defer elsewhere.Close()
	b.open(elsewhere.URL)
	evaluate[bool](b, take)
	require.Contains(t, idgen.get(sequence), `200 {"next":1,`)

	// A link from there works, and the same request from the status page does.
	evaluate[string](b, fmt.Sprintf(`document.body.innerHTML = '<a href="%s">status</a>'`, idgen.url))
	_, err := chromedp.RunResponse(b.ctx, chromedp.Click(chromedp.CSS("a")))
	require.NoError(t, err)
	b.await("#nothing", "watches no pipelines")
	evaluate[bool](b, take)
	require.Contains(t, idgen.get(sequence), `200 {"next":6,`)
}
