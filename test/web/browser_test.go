package web

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"

	"github.com/hivetail/hivetail/pkg/testenv"
	"github.com/hivetail/hivetail/test/rig"
)

// browser is one tab of a Chromium that can reach only this machine.
type browser struct {
	t   *testing.T
	ctx context.Context
}

func newBrowser(t *testing.T) *browser {
	t.Helper()
	path, err := exec.LookPath("chromium")
	if err != nil {
		testenv.Skip(t, "chromium is not on PATH")
	}
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path), chromedp.DisableGPU, chromedp.WSURLReadTimeout(time.Minute),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true), chromedp.Flag("no-proxy-server", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"), chromedp.Flag("no-sandbox", os.Geteuid() == 0))
	ctx, stopClock := context.WithTimeout(context.Background(), 5*time.Minute)
	ctx, stopBrowser := chromedp.NewExecAllocator(ctx, options...)
	ctx, closeTab := chromedp.NewContext(ctx)
	var listening sync.WaitGroup
	t.Cleanup(func() {
		closeTab()
		stopBrowser()
		stopClock()
		listening.Wait()
	})
	b := &browser{t, ctx}
	b.do(chromedp.EmulateViewport(1280, 800))
	messages := chromedp.Console(ctx)
	listening.Go(func() {
		for message, err := range messages {
			// Requests fail in the tests by design. Any other error is an exception or a breach of the policy.
			if err == nil && !strings.Contains(message.Text, "Failed to load resource") {
				t.Errorf("the browser says: %s", message.Text)
			}
		}
	})
	return b
}

func (b *browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	require.NoError(b.t, chromedp.Do(b.ctx, steps...))
}

func (b *browser) open(url string) {
	b.t.Helper()
	b.do(chromedp.Navigate(url))
}

func evaluate[T any](b *browser, script string) T {
	b.t.Helper()
	result, err := chromedp.Run(b.ctx, chromedp.Evaluate[T](script, chromedp.EvalAwaitPromise))
	require.NoError(b.t, err)
	return result
}

// text is what can be seen of the selected elements, with single blanks.
func (b *browser) text(selector string) string {
	b.t.Helper()
	return strings.Join(strings.Fields(evaluate[string](b, fmt.Sprintf(
		`[...document.querySelectorAll(%q)].filter(e => e.checkVisibility()).map(e => e.innerText).join(' ')`, selector))), " ")
}

// await waits until the selected elements show some text.
func (b *browser) await(selector, want string) {
	b.t.Helper()
	rig.Await(b.t, want, func() string {
		if text := b.text(selector); !strings.Contains(text, want) {
			return text
		}
		return want
	})
}

// photograph checks that the page fits a wide and a narrow window. With HIVETAIL_TEST_SCREENSHOTS it
// also leaves pictures of both in that directory, for a person to look at.
func (b *browser) photograph(name string) {
	b.t.Helper()
	for _, view := range []struct {
		width  int64
		scheme string
	}{{360, "light"}, {1280, "dark"}, {1280, "light"}} {
		_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
			Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: view.scheme}},
		})
		require.NoError(b.t, err)
		b.do(chromedp.EmulateViewport(view.width, 800))
		require.True(b.t, evaluate[bool](b, `scrollTo(0, 0); new Promise(requestAnimationFrame).then(() => document.documentElement.scrollWidth <= innerWidth)`),
			"%s is wider than %d pixels", name, view.width)
		if dir := os.Getenv("HIVETAIL_TEST_SCREENSHOTS"); dir != "" {
			picture, err := chromedp.Run(b.ctx, chromedp.FullScreenshot(100))
			require.NoError(b.t, err)
			require.NoError(b.t, os.WriteFile(filepath.Join(dir, fmt.Sprintf("%s-%d-%s.png", name, view.width, view.scheme)), picture, 0o644))
		}
	}
}
