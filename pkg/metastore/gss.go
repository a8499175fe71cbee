package metastore

import (
	"bytes"
	"encoding/binary"
	"errors"
	"slices"
	"strings"

	"github.com/jcmturner/gokrb5/v8/crypto"
	"github.com/jcmturner/gokrb5/v8/gssapi"
	"github.com/jcmturner/gokrb5/v8/iana/keyusage"
	"github.com/jcmturner/gokrb5/v8/spnego"
	"github.com/jcmturner/gokrb5/v8/types"

	"github.com/hivetail/hivetail/pkg/config"
	"github.com/hivetail/hivetail/pkg/fault"
	"github.com/hivetail/hivetail/pkg/kerberos"
)

// gssContext protects messages with the tokens of RFC 4121. The server proves who it is with its
// first token, which only a holder of the ticket's key can make.
type gssContext struct {
	request  []byte // the first token, with the ticket
	key      types.EncryptionKey
	sent     uint64
	expected *uint64 // the number of the server's next token, once one has come
}

func newGSSContext(settings config.Metastore, host string) (*gssContext, error) {
	if settings.Kerberos == nil {
		return nil, fault.Usagef("metastore.principal needs a login; set metastore.kerberos or hdfs.kerberos")
	}
	session, err := kerberos.Login(*settings.Kerberos)
	if err != nil {
		return nil, err
	}
	defer session.Close()
	client, err := session.Client()
	if err != nil {
		return nil, err
	}
	service, _, _ := strings.Cut(strings.Replace(settings.Principal, "_HOST", strings.ToLower(host), 1), "@")
	ticket, key, err := client.GetServiceTicket(service)
	if err != nil {
		return nil, kerberos.Explain(service, err)
	}
	token, err := spnego.NewKRB5TokenAPREQ(client, ticket, key, []int{gssapi.ContextFlagInteg, gssapi.ContextFlagConf}, nil)
	if err != nil {
		return nil, err
	}
	request, err := token.Marshal()
	return &gssContext{request: request, key: key}, err
}

// A token's header: its kind, flags, a filler, the length of what follows the message, a rotation
// and a sequence number.
const (
	flagsAt, extraAt, rotationAt, numberAt = 2, 4, 6, 8
	sealedFlag                             = 2
)

func (c *gssContext) wrap(message []byte, seal bool) ([]byte, error) {
	number := c.sent
	c.sent++
	cipher, err := crypto.GetEtype(c.key.KeyType)
	if err != nil {
		return nil, err
	}
	if seal {
		header := binary.BigEndian.AppendUint64([]byte{5, 4, sealedFlag, gssapi.FillerByte, 0, 0, 0, 0}, number)
		_, sealed, err := cipher.EncryptMessage(c.key.KeyValue, slices.Concat(message, header), keyusage.GSSAPI_INITIATOR_SEAL)
		return append(header, sealed...), err
	}
	token := gssapi.WrapToken{EC: uint16(cipher.GetHMACBitLength() / 8), SndSeqNum: number, Payload: message}
	if err := token.SetCheckSum(c.key, keyusage.GSSAPI_INITIATOR_SEAL); err != nil {
		return nil, err
	}
	return token.Marshal()
}

var errForged = errors.New("a message fails its Kerberos check")

func (c *gssContext) unwrap(token []byte) ([]byte, error) {
	if len(token) <= gssapi.HdrLen {
		return nil, errForged
	}
	header, body := slices.Clone(token[:gssapi.HdrLen]), token[gssapi.HdrLen:]
	rotation := int(binary.BigEndian.Uint16(header[rotationAt:])) % len(body)
	body = slices.Concat(body[rotation:], body[:rotation])
	clear(header[rotationAt:numberAt])

	number := binary.BigEndian.Uint64(header[numberAt:])
	if c.expected != nil && *c.expected != number {
		return nil, errForged
	}
	c.expected = new(number + 1)

	if header[flagsAt]&sealedFlag != 0 {
		return c.unseal(header, body)
	}
	var signed gssapi.WrapToken
	if err := signed.Unmarshal(append(header, body...), true); err != nil {
		return nil, err
	}
	if ok, _ := signed.Verify(c.key, keyusage.GSSAPI_ACCEPTOR_SEAL); !ok {
		return nil, errForged
	}
	return signed.Payload, nil
}

func (c *gssContext) unseal(header, body []byte) ([]byte, error) {
	cipher, err := crypto.GetEtype(c.key.KeyType)
	if err != nil {
		return nil, err
	}
	if len(body) < cipher.GetConfounderByteSize()+len(header)+cipher.GetHMACBitLength()/8 {
		return nil, errForged
	}
	plain, err := cipher.DecryptMessage(c.key.KeyValue, body, keyusage.GSSAPI_ACCEPTOR_SEAL)
	size := len(plain) - len(header) - int(binary.BigEndian.Uint16(header[extraAt:]))
	if err != nil || size < 0 || !bytes.HasSuffix(plain, header) {
		return nil, errForged
	}
	return plain[:size], nil
}
