//! Certificates from a cluster's own authority.

use anyhow::Result;
use rcgen::{CertificateParams, Issuer, KeyPair};

use super::running::KindCluster;
use crate::cluster::capabilities::Shell;

impl KindCluster {
    /// A certificate and its new key, each as PEM.
    pub(super) async fn issue(&self, request: CertificateParams) -> Result<(String, String)> {
        let read = async |file: &str| self.nodes[0].run(&["cat", &format!("/etc/kubernetes/pki/{file}")]).await;
        let (certificate, key) = tokio::try_join!(read("ca.crt"), read("ca.key"))?;
        let authority = Issuer::from_ca_cert_pem(&certificate, authority_key(&key)?)?;
        let key = KeyPair::generate()?;
        Ok((request.signed_by(&key, &authority)?.pem(), key.serialize_pem()))
    }
}

/// kubeadm writes its RSA key as PKCS #1, and rcgen reads PKCS #8: the same bytes behind the algorithm's name.
fn authority_key(pem: &str) -> Result<KeyPair> {
    use tokio_rustls::rustls::pki_types::PrivateKeyDer;
    use tokio_rustls::rustls::pki_types::pem::PemObject;

    const VERSION_AND_RSA: &[u8] = b"\x02\x01\x00\x30\x0d\x06\x09\x2a\x86\x48\x86\xf7\x0d\x01\x01\x01\x05\x00";
    let wrap = |tag: u8, content: &[u8]| [&[tag, 0x82][..], &(content.len() as u16).to_be_bytes(), content].concat();
    Ok(match PrivateKeyDer::from_pem_slice(pem.as_bytes())? {
        PrivateKeyDer::Pkcs1(key) => {
            wrap(0x30, &[VERSION_AND_RSA, &wrap(0x04, key.secret_pkcs1_der())].concat()).try_into()?
        }
        _ => KeyPair::from_pem(pem)?,
    })
}
