package storage

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/colinmarc/hdfs/v2"

	"github.com/hivetail/hivetail/pkg/fault"
	"github.com/hivetail/hivetail/pkg/kerberos"
)

var (
	errNeedsKerberos = fault.Usagef("this HDFS requires Kerberos: set hdfs.kerberos.principal and hdfs.kerberos.keytab")
	errNotADirectory = errors.New("not a directory")
	errKeyDenied     = errors.New("the file is encrypted, so this user needs DECRYPT_EEK on its key")
	errCorrupt       = errors.New("a block fails its checksum; run hdfs fsck")
	errReplicaBehind = errors.New("a DataNode has less of this open file than was seen before")
)

// javaError is an exception thrown by a server.
type javaError interface {
	error
	hdfs.Error
}

// translate gives exceptions their Go names, which the library does for only some of its calls.
func translate(err error) error {
	if remote, ok := errors.AsType[javaError](err); ok {
		switch exceptionName(remote) {
		case "FileNotFoundException":
			return fs.ErrNotExist
		case "AccessControlException":
			return fs.ErrPermission
		}
	}
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		return cmp.Or(keyRefusal(failure.Err.Error()), err)
	}
	return err
}

// keyRefusal picks out the failures to get an encrypted file's key that waiting does not cure. The
// library passes them on only as text.
func keyRefusal(text string) error {
	switch {
	case strings.HasPrefix(text, "kms: ") && (strings.Contains(text, "not allowed") || strings.Contains(text, "not authorized")):
		return fmt.Errorf("%w: %s", errKeyDenied, text)
	case strings.HasPrefix(text, "not supported C"), strings.HasPrefix(text, "fail to get KMS address: KeyProviderUri empty"):
		return fmt.Errorf("%w: the file is encrypted (%s); copy it out of the encryption zone", errors.ErrUnsupported, text)
	}
	return nil
}

// isOutage tells a failure that waiting may cure from the cluster's considered answer.
func isOutage(err error) bool {
	if remote, ok := errors.AsType[javaError](err); ok {
		passing := []string{"StandbyException", "RetriableException", "SafeModeException", "NotReplicatedYetException",
			"ObserverRetryOnActiveException", "RpcServerException",
			// A federation's router passes on its own trouble in reaching a NameNode.
			"RouterSafeModeException", "NoNamenodesAvailableException", "ConnectionNullException", "SubClusterTimeoutException",
			"ConnectException", "ConnectTimeoutException", "SocketTimeoutException", "NoRouteToHostException"}
		return slices.Contains(passing, exceptionName(remote)) || remote.Method() == "getReplicaVisibleLength" ||
			remote.Method() == "addBlock" && exceptionName(remote) == "IOException" // too few DataNodes
	}
	answers := []error{fs.ErrNotExist, fs.ErrExist, fs.ErrPermission, fs.ErrInvalid, fs.ErrClosed,
		errors.ErrUnsupported, errNotAFile, errNotADirectory, errShrunk, errCorrupt, errKeyDenied}
	return !fault.IsUsage(err) && !slices.ContainsFunc(answers, func(answer error) bool { return errors.Is(err, answer) })
}

func exceptionName(remote javaError) string {
	return remote.Exception()[strings.LastIndexByte(remote.Exception(), '.')+1:]
}

// loginRefusal returns the error to report if a connection failed over who we are, and else nil.
// The library passes these causes on only as text.
func loginRefusal(err error, options hdfs.ClientOptions) error {
	servicePrincipal := options.KerberosServicePrincipleName
	switch text := err.Error(); {
	case options.KerberosClient == nil && strings.Contains(text, "unexpected sequence number"):
		// The NameNode answered the greeting, which it does only to refuse it.
		return errNeedsKerberos
	case strings.Contains(text, "Root cause"):
		return kerberos.Explain(servicePrincipal, err)
	case strings.Contains(text, "kerberos authentication not supported"), strings.Contains(text, "unexpected SASL state: SUCCESS"):
		return fault.Usagef("this HDFS does not use Kerberos: remove hdfs.kerberos")
	case strings.Contains(text, "SaslException"):
		return fault.Usagef("the NameNode refused our Kerberos ticket for %s: check dfs.namenode.kerberos.principal and this machine's clock", servicePrincipal)
	}
	return nil
}

// rootCause is the line of an error that tells a person something.
func rootCause(err error) string {
	if remote, ok := errors.AsType[javaError](err); ok {
		line, _, _ := strings.Cut(remote.Message(), "\n") // a Java stack trace follows
		return exceptionName(remote) + ": " + line
	}
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		err = failure.Err
	}
	return strings.TrimPrefix(err.Error(), "no available namenodes: ")
}

// explain gives the outcome of an operation on url the form that FS promises.
func explain(ctx context.Context, operation, url string, err error) error {
	switch {
	case err == nil, fault.IsUsage(err), fault.IsUnavailable(err):
		return err
	case ctx.Err() != nil:
		return fmt.Errorf("%s %s: %w", operation, url, ctx.Err())
	case isOutage(err):
		return fault.Unavailablef("%s %s: %s; check that HDFS is up, and the location or HADOOP_CONF_DIR", operation, url, rootCause(err))
	case errors.Is(err, fs.ErrPermission):
		return fmt.Errorf("%s %s: %w; grant access, or change HADOOP_USER_NAME or hdfs.kerberos", operation, url, fs.ErrPermission)
	case errors.As(err, new(hdfs.Error)):
		return fmt.Errorf("%s %s: %s", operation, url, rootCause(err))
	}
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		err = failure.Err
	}
	return &fs.PathError{Op: operation, Path: url, Err: err}
}
